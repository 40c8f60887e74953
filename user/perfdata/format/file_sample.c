#include "perfdata/format/file_sample.h"

#include "base/alloc.h"
#include "base/cpulist.h"
#include "profile/memory.h"

/* Newer than the oldest kernel headers that we build with. */
#define SAMPLE_BRANCH_COUNTERS (1U << 19)

#define WORD sizeof(uint64_t)

#define LIST_FIELDS                                                                              \
	(PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | \
	 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

static uint64_t read_if(struct reader *body, uint64_t is_there)
{
	return is_there ? read_u64(body) : 0;
}

static struct reader read_items(struct reader *body, uint64_t count, size_t size)
{
	const void *items = read_array(body, count, size);

	return reader_of(items, items ? count * size : 0);
}

static void read_counts(struct file_sample *sample, struct reader *body, uint64_t format)
{
	size_t times = WORD * (!!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
			       !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING));
	uint64_t count = 1;

	/* A group has its times before all the values; a lone event, between value and id. */
	if (format & PERF_FORMAT_GROUP) {
		count = read_u64(body);
		read_bytes(body, take_or(times, 0));
	}
	sample->count_id_at = WORD + times;
	sample->count_size = sample->count_id_at +
			     WORD * (!!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST));
	sample->counts = read_items(body, count, sample->count_size);
	if (!(format & PERF_FORMAT_ID))
		sample->counts.left = 0;
}

static void read_branches(struct file_sample *sample, struct reader *body, uint64_t filter)
{
	uint64_t count = read_u64(body);

	read_if(body, filter & PERF_SAMPLE_BRANCH_HW_INDEX);
	sample->branches = read_items(body, count, sizeof(struct perf_branch_entry));
	if (filter & SAMPLE_BRANCH_COUNTERS)
		read_array(body, count, WORD);
	sample->has_bad_branches = body->overrun || count > MAX_FILE_BRANCHES;
	if (sample->has_bad_branches)
		sample->branches.left = 0;
}

/* Those of a 32-bit process are left out. */
static struct reader read_registers(struct reader *body, uint64_t mask)
{
	uint64_t abi = read_u64(body);
	struct reader values = read_items(
		body, abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : __builtin_popcountll(mask), WORD);

	return abi == PERF_SAMPLE_REGS_ABI_64 ? values : (struct reader){};
}

/* The room for it is fixed, and is followed by how much of that was filled. */
static struct reader read_user_stack(struct reader *body)
{
	uint64_t room = read_u64(body);
	struct reader stack = read_items(body, room, 1);
	uint64_t filled = read_if(body, room);

	stack.left = MIN(stack.left, filled);
	return stack;
}

static uint8_t place_field(struct sample_layout *layout, uint64_t is_there)
{
	return is_there ? take_or(layout->size, layout->size + WORD) : NO_FIELD;
}

struct sample_layout sample_layout_of(const struct perf_event_attr *attr)
{
	uint64_t type = attr->sample_type;
	struct sample_layout layout = {};

	layout.id = place_field(&layout, type & PERF_SAMPLE_IDENTIFIER);
	layout.ip = place_field(&layout, type & PERF_SAMPLE_IP);
	layout.task = place_field(&layout, type & PERF_SAMPLE_TID);
	layout.time = place_field(&layout, type & PERF_SAMPLE_TIME);
	layout.address = place_field(&layout, type & PERF_SAMPLE_ADDR);

	uint8_t plain_id = place_field(&layout, type & PERF_SAMPLE_ID);

	layout.id = MIN(layout.id, plain_id);
	place_field(&layout, type & PERF_SAMPLE_STREAM_ID);
	layout.cpu = place_field(&layout, type & PERF_SAMPLE_CPU);
	layout.period = place_field(&layout, type & PERF_SAMPLE_PERIOD);
	return layout;
}

static uint64_t fixed_field(const uint8_t *fixed, uint8_t at, uint64_t otherwise)
{
	if (at != NO_FIELD)
		memcpy(&otherwise, fixed + at, WORD);
	return otherwise;
}

/* `fixed` holds all the bytes of the layout. */
static void read_fixed_fields(struct file_sample *sample, const struct perf_event_attr *attr,
			      const struct sample_layout *layout, const uint8_t *fixed)
{
	uint64_t ids = fixed_field(fixed, layout->task, 0);
	uint32_t cpu = fixed_field(fixed, layout->cpu, CPU_UNKNOWN);

	sample->ip = fixed_field(fixed, layout->ip, 0);
	sample->pid = ids;
	sample->tid = ids >> 32;
	sample->time = fixed_field(fixed, layout->time, 0);
	sample->address = fixed_field(fixed, layout->address, 0);
	sample->cpu = cpu < MAX_CPUS ? cpu : CPU_UNKNOWN;
	sample->period = fixed_field(fixed, layout->period, attr->freq ? 1 : attr->sample_period);
}

static void read_lists(struct file_sample *sample, const struct perf_event_attr *attr,
		       struct reader *body)
{
	uint64_t type = attr->sample_type;

	if (type & PERF_SAMPLE_READ)
		read_counts(sample, body, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		sample->callchain = read_items(body, read_u64(body), WORD);
	if (type & PERF_SAMPLE_RAW)
		read_bytes(body, read_u32(body));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		read_branches(sample, body, attr->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER)
		sample->user_registers = read_registers(body, attr->sample_regs_user);
	if (type & PERF_SAMPLE_STACK_USER)
		sample->user_stack = read_user_stack(body);
}

static void read_varying_fields(struct file_sample *sample, const struct perf_event_attr *attr,
				struct reader *body)
{
	uint64_t type = attr->sample_type;

	sample->counts = (struct reader){};
	sample->callchain = (struct reader){};
	sample->branches = (struct reader){};
	sample->user_registers = sample->user_stack = (struct reader){};
	sample->has_bad_branches = false;
	if (type & LIST_FIELDS)
		read_lists(sample, attr, body);
	/* Either form of the weight has the access's latency in its low half. */
	sample->latency = read_if(body, type & PERF_SAMPLE_WEIGHT_TYPE);
	sample->data_src = read_if(body, type & PERF_SAMPLE_DATA_SRC);
	read_if(body, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		read_registers(body, attr->sample_regs_intr);
	sample->physical = read_if(body, type & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = read_if(body, type & PERF_SAMPLE_CGROUP);
}

/* Flattened, so that the reader stays in registers. */
__attribute__((flatten)) bool sample_parse(struct file_sample *sample, const struct arch *arch,
					   const struct perf_event_attr *attr,
					   const struct sample_layout *layout,
					   const struct record *record)
{
	unsigned int mode = record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct reader body = record->body;
	const uint8_t *fixed = read_bytes(&body, layout->size);

	if (!fixed)
		return false;
	read_fixed_fields(sample, attr, layout, fixed);
	if (arch->tag_bits)
		sample->address = without_tag(arch, sample->address);
	read_varying_fields(sample, attr, &body);
	sample->is_cut = body.overrun;
	sample->in_kernel =
		mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN
			? is_kernel_address(arch, sample->ip)
			: mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_GUEST_USER;
	return true;
}
