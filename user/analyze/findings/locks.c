#include "analyze/findings/locks.h"

#include <string.h>

#include "base/text.h"

/* How their functions' names start, after any underscores. */
static const char *const lock_functions[] = {
	"pthread_mutex_",
	"pthread_rwlock_",
	"pthread_spin_",
	"pthread_cond_",
	"pthread_barrier_",
	"GI___pthread_",
	"lll_lock",
	"lll_unlock",
	"new_sem_",
	"sem_post",
	"sem_wait",
	"sync.(*Mutex).",
	"sync.(*RWMutex).",
	"internal/sync.(*Mutex).",
	"std::sync::mutex::Mutex<",
	"std::sync::rwlock::RwLock<",
	"std::sync::poison::",
	"std::sys::sync::",
	"std::sys::locks::",
	"std::sys::unix::locks::",
	"parking_lot::raw_",
	"absl::Mutex::",
	"raw_spin_",
	"raw_read_",
	"raw_write_",
	"queued_spin_",
	"native_queued_spin_",
	"rwsem_",
	"mutex_lock",
	"mutex_unlock",
	"mutex_spin_on_owner",
	"down_read",
	"up_read",
	"down_write",
	"up_write",
};

static bool is_lock_function(const char *name)
{
	name += strspn(name, "_");
	for (size_t i = 0; i < ARRAY_SIZE(lock_functions); i++)
		if (starts_with(name, lock_functions[i]))
			return true;
	return false;
}

bool is_lock_code(const struct profile *profile, uint32_t code)
{
	const struct code *row = &profile->codes.rows[code];

	for (uint32_t id = row->frame; id; id = profile->frames.rows[id].outer)
		if (is_lock_function(profile_text(profile, profile->frames.rows[id].function)))
			return true;
	return is_lock_function(profile_text(profile, row->symbol));
}
