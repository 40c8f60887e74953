#include "symbols/elf/elf_summary.h"

#include <elfutils/libdwelf.h>

#include "base/alloc.h"
#include "symbols/sandbox/query.h"

_Static_assert(sizeof(struct elf_summary) <= QUERY_BYTES, "elf_summary");

/* Gives what follows the name. */
static struct reader read_link(struct debug_link *link, Elf *elf, const char *section)
{
	struct reader bytes = elf_section_bytes(elf, section, sizeof(link->name));

	snprintf(link->name, sizeof(link->name), "%s", read_string(&bytes));
	return bytes;
}

static void read_links(struct elf_summary *summary, Elf *elf)
{
	struct reader rest = read_link(&summary->separate, elf, ".gnu_debuglink");

	read_bytes(&rest, rest.left % sizeof(uint32_t));
	summary->separate.checksum = read_u32(&rest);
	summary->separate.id = summary->id;
	rest = read_link(&summary->shared, elf, ".gnu_debugaltlink");
	summary->shared.id = build_id_from(rest.at, rest.left);
}

/* A debug file keeps the headers of the sections of code, but not their bytes. */
static bool has_code(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    header.sh_type == SHT_NOBITS)
			return false;
	return true;
}

static size_t answer_summary(const struct query *query, void *answer)
{
	cleanup(elf_end_indirect) Elf *elf = elf_open(*query->fd, ELF_C_READ);
	struct elf_summary *summary = answer;
	const void *id = NULL;
	GElf_Phdr segment;
	GElf_Shdr header;

	if (!elf)
		return 0;

	ssize_t id_size = dwelf_elf_gnu_build_id(elf, &id);

	summary->is_elf = true;
	summary->machine = elf_machine(elf);
	summary->has_dwarf = elf_has_dwarf(elf);
	summary->has_split_dwarf = elf_section(elf, ".debug_info.dwo", &header) != NULL;
	summary->is_go = elf_section(elf, ".go.buildinfo", &header) != NULL;
	summary->has_symbols = elf_section(elf, ".symtab", &header) != NULL;
	summary->has_code = has_code(elf);
	summary->id = build_id_from(id, MAX(id_size, 0));
	read_links(summary, elf);
	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			summary->segments[summary->segment_count++] = segment;
		else if (segment.p_type == PT_GNU_EH_FRAME)
			summary->unwind_index = segment;
	}
	return (char *)(summary->segments + summary->segment_count) - (char *)summary;
}

/* A build-id becomes part of a path. */
static void check_id(struct build_id *id)
{
	id->hex[sizeof(id->hex) - 1] = '\0';
	if (strlen(id->hex) % 2 || id->hex[strspn(id->hex, "0123456789abcdef")])
		*id = (struct build_id){};
}

static void check_link(struct debug_link *link)
{
	link->name[sizeof(link->name) - 1] = '\0';
	check_id(&link->id);
}

bool elf_summarize(int fd, struct elf_summary *summary)
{
	if (fd < 0)
		memset(summary, 0, sizeof(*summary));
	else
		query_run(&(struct query){ answer_summary, .fd = &fd }, summary, sizeof(*summary));
	summary->segment_count = MIN(summary->segment_count, MAX_SEGMENTS);
	check_id(&summary->id);
	check_link(&summary->separate);
	check_link(&summary->shared);
	return summary->is_elf;
}

struct build_id build_id_of_file(int fd)
{
	struct elf_summary summary;

	elf_summarize(fd, &summary);
	return summary.id;
}
