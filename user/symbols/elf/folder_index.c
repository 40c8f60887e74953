#include "symbols/elf/folder_index.h"

#include <dirent.h>

#include "symbols/elf/provenance.h"
#include "symbols/proc/origin.h"

void folder_index_deinit(struct folder_index *index)
{
	vec_for_each(file, &index->files)
		free(file->name);
	vec_free(&index->files);
}

/* False unless it is an ELF file. */
static bool describe(int fd, struct indexed_file *file)
{
	struct elf_summary summary;

	if (!elf_summarize(fd, &summary))
		return false;
	file->proof.id = summary.id;
	file->proof.fingerprint = summary.id.hex[0] ? 0 : provenance_of_file(fd).fingerprint;
	file->has_code = summary.has_code;
	file->detail = summary.has_dwarf ? 2 : !!summary.has_symbols;
	return true;
}

static void refresh(struct folder_index *index, const char *folder)
{
	autofree struct dirent **entries = NULL;
	struct stat status;

	if (stat(folder, &status) ||
	    !memcmp(&status.st_ctim, &index->changed, sizeof(index->changed)))
		return;
	folder_index_deinit(index);
	index->changed = status.st_ctim;

	int count = scandir(folder, &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		autofree struct dirent *entry = entries[i];
		autoclose int fd = origin_open_in(&(struct origin){}, folder, entry->d_name);
		struct indexed_file file = {};

		if (describe(fd, &file))
			vec_push(&index->files, file)->name = xstrdup(entry->d_name);
	}
}

static bool fits(const struct indexed_file *file, const struct file_proof *proof,
		 enum wanted_file wanted)
{
	return (wanted == WANT_DEBUG ? file->detail : file->has_code) &&
	       (build_id_equal(&file->proof.id, &proof->id) ||
		(proof->fingerprint && file->proof.fingerprint == proof->fingerprint));
}

int folder_index_open(struct folder_index *index, const char *folder,
		      const struct file_proof *proof, enum wanted_file wanted)
{
	const struct indexed_file *best = NULL;
	struct indexed_file now;

	refresh(index, folder);
	vec_for_each(file, &index->files)
		if (fits(file, proof, wanted) && (!best || file->detail > best->detail))
			best = file;

	autoclose int fd = best ? origin_open_in(&(struct origin){}, folder, best->name) : -1;

	/* It may have been overwritten since. */
	return describe(fd, &now) && fits(&now, proof, wanted) ? take_fd(fd) : -1;
}
