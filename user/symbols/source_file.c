#include "symbols/source_file.h"

#include <dwarf.h>
#include <sys/mman.h>

#include "symbols/worker.h"

/* The worker's task. `stamps` is memory that it shares with its parent; any bytes there are safe.
 */
static struct source_question {
	struct binary *binary;
	uint64_t address;
	struct profile *names;
	struct source_stamp *stamps;
	size_t count;
} question;

/* The forms that DWARF 5 allows in a list of directories or files. Any other ends the reading. */
static void skip_form(struct reader *reader, uint64_t form, size_t offset_size)
{
	static const uint8_t sizes[] = {
		[DW_FORM_data1] = 1, [DW_FORM_data2] = 2,   [DW_FORM_data4] = 4,
		[DW_FORM_data8] = 8, [DW_FORM_data16] = 16,
	};

	if (form == DW_FORM_string)
		read_string(reader);
	else if (form == DW_FORM_udata)
		read_varint(reader);
	else if (form == DW_FORM_block)
		read_bytes(reader, read_varint(reader));
	else if (form == DW_FORM_line_strp || form == DW_FORM_strp || form == DW_FORM_strp_sup)
		read_bytes(reader, offset_size);
	else
		read_bytes(reader,
			   form < ARRAY_SIZE(sizes) && sizes[form] ? sizes[form] : SIZE_MAX);
}

/* Reads a list of directories or files, and the MD5s of its first `most` entries. */
static void read_entries(struct reader *header, size_t offset_size, struct source_stamp *stamps,
			 size_t most)
{
	uint64_t contents[UINT8_MAX], forms[UINT8_MAX];
	uint8_t members = read_u8(header);

	for (int i = 0; i < members; i++) {
		contents[i] = read_varint(header);
		forms[i] = read_varint(header);
	}

	uint64_t count = read_varint(header);

	for (uint64_t entry = 0; members && entry < count && !header->overrun; entry++) {
		for (int i = 0; i < members; i++) {
			const uint8_t *value = header->at;

			skip_form(header, forms[i], offset_size);
			if (contents[i] == DW_LNCT_MD5 && forms[i] == DW_FORM_data16 &&
			    entry < most && !header->overrun)
				memcpy(stamps[entry].md5, value, sizeof(stamps->md5));
		}
	}
}

/* From the unit's line table to the end of the section, which has been decompressed by now. */
static struct reader line_table_of(Dwarf *dwarf, Dwarf_Die *unit)
{
	Elf *elf = dwarf_getelf(dwarf);
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_section(elf, ".debug_line", &header)
					     ?: elf_section(elf, ".zdebug_line", &header),
				     NULL);

	if (!data || dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset))
		return reader_of(NULL, 0);

	struct reader table = reader_of(data->d_buf, data->d_size);

	read_bytes(&table, offset);
	return table;
}

/* libdw passes over the MD5s. It numbers the files of version 5 as the table does. */
static void read_checksums(struct reader table, struct source_stamp *stamps, size_t count)
{
	size_t offset_size = read_u32(&table) == DWARF3_LENGTH_64_BIT ? 8 : 4;

	read_bytes(&table, offset_size == 8 ? 8 : 0); /* the length */
	if (read_u16(&table) != 5)
		return;
	read_bytes(&table, 2); /* the sizes of an address and of a segment selector */

	struct reader header = read_part(&table, read_unsigned(&table, offset_size));

	read_bytes(&header, 5);			   /* how addresses and lines advance */
	read_bytes(&header, read_u8(&header) - 1); /* the lengths of the standard opcodes */
	read_entries(&header, offset_size, NULL, 0);
	read_entries(&header, offset_size, stamps, count);
}

static void answer_for_path(const char *path, const struct source_stamp *stamp)
{
	string_id id = profile_string(question.names, path);

	if (id < question.count)
		question.stamps[id] = *stamp;
}

static void answer(struct machine *machine __attribute__((unused)),
		   struct profile *result __attribute__((unused)))
{
	Dwarf *dwarf = binary_dwarf(question.binary);
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Die unit;
	size_t count;

	if (!dwarf || !units_find(&question.binary->names.units, question.address, &unit) ||
	    dwarf_getsrcfiles(&unit, &files, &count))
		return;

	const char *directory = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
	autofree struct source_stamp *stamps = xcalloc(count, sizeof(*stamps));

	read_checksums(line_table_of(dwarf, &unit), stamps, count);
	for (size_t i = 0; i < count; i++) {
		const char *name = dwarf_filesrc(files, i, &stamps[i].modified_s, &stamps[i].size);

		if (!name)
			continue;

		/* A frame has the name as it is, or joined to the unit's directory. */
		autofree char *joined = xasprintf("%s/%s", directory ?: "", name);

		answer_for_path(name, &stamps[i]);
		answer_for_path(joined, &stamps[i]);
	}
}

struct source_stamp *source_stamps(struct machine *machine, struct profile *profile, uint32_t code)
{
	const struct code *row = &profile->codes.rows[code];
	struct image *image = machine_image_of(machine, profile, row->dso);
	size_t count = profile_string_count(profile) + 1UL;
	size_t size = count * sizeof(struct source_stamp);
	struct source_stamp *stamps = xcalloc(count, sizeof(*stamps));
	void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	cleanup(profile_deinit) struct profile result;
	struct worker_job job = { machine, &result, .run = answer };
	struct worker_failure failure;

	profile_init(&result);
	if (shared == MAP_FAILED)
		return stamps;
	question = (struct source_question){ image->binary, row->address, profile, shared, count };
	vec_push(&job.images, image);
	if (worker_run(&job, &failure))
		memcpy(stamps, shared, size);
	vec_free(&job.images);
	munmap(shared, size);
	return stamps;
}

static bool is_newer(const struct stat *file, int other_fd)
{
	struct stat other;

	return other_fd >= 0 && !fstat(other_fd, &other) &&
	       (COMPARE(file->st_mtim.tv_sec, other.st_mtim.tv_sec)
			?: COMPARE(file->st_mtim.tv_nsec, other.st_mtim.tv_nsec)) > 0;
}

static bool is_under_symfs(struct binary *binary, const char *path, const struct stat *file)
{
	const char *symfs = binary->search->symfs;
	autoclose int fd = symfs ? origin_open_in(binary->origin, symfs, path) : -1;
	struct stat chosen;

	return fd >= 0 && !fstat(fd, &chosen) && chosen.st_dev == file->st_dev &&
	       chosen.st_ino == file->st_ino;
}

enum source_match source_match(struct binary *binary, const struct source_stamp *stamp,
			       const char *path, int fd, const void *bytes, size_t size)
{
	uint8_t md5[MD5_DIGEST_LENGTH] = {};
	struct stat file;
	MD5_CTX context;

	if (memcmp(stamp->md5, md5, sizeof(md5)) != 0) {
		MD5Init(&context);
		MD5Update(&context, bytes, size);
		MD5Final(md5, &context);
		return memcmp(stamp->md5, md5, sizeof(md5)) ? SOURCE_DIFFERS : SOURCE_VERIFIED;
	}
	if ((stamp->size && stamp->size != size) || fstat(fd, &file))
		return SOURCE_DIFFERS;

	bool newer = stamp->modified_s ? (uint64_t)file.st_mtime > stamp->modified_s
				       : is_newer(&file, binary->fd) ||
						 is_newer(&file, binary->debug_files.separate);

	if (!newer)
		return SOURCE_DATED;
	return is_under_symfs(binary, path, &file) ? SOURCE_CHOSEN : SOURCE_NEWER;
}
