#include "symbols/elf/elf_file.h"

#include "base/alloc.h"
#include "symbols/sandbox/sandbox.h"

struct build_id build_id_from(const void *bytes, size_t size)
{
	struct build_id id = {};

	for (size_t i = 0; i < MIN(size, BUILD_ID_SIZE); i++)
		sprintf(id.hex + 2 * i, "%02x", ((const uint8_t *)bytes)[i]);
	return id;
}

struct build_id build_id_from_text(const char *text)
{
	struct build_id id = {};

	if (strlen(text) >= 2 && !text[strspn(text, "0123456789abcdef")])
		snprintf(id.hex, sizeof(id.hex), "%s", text);
	return id;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	size_t common = MIN(strlen(a->hex), strlen(b->hex));
	const char *rest = a->hex[common] ? a->hex + common : b->hex + common;

	return common && !memcmp(a->hex, b->hex, common) && !rest[strspn(rest, "0")];
}

struct build_id build_id_in_notes(struct reader notes)
{
	while (notes.left) {
		uint64_t name_size = read_u32(&notes), size = read_u32(&notes);
		uint32_t type = read_u32(&notes);
		const char *name = read_bytes(&notes, roundup(name_size, 4));
		const void *bytes = read_bytes(&notes, roundup(size, 4));

		if (!notes.overrun && type == NT_GNU_BUILD_ID &&
		    name_size == sizeof(ELF_NOTE_GNU) && !memcmp(name, ELF_NOTE_GNU, name_size))
			return build_id_from(bytes, size);
	}
	return (struct build_id){};
}

Elf *elf_open(int fd, Elf_Cmd how)
{
	if (fd < 0 || !sandbox_inside())
		return NULL;
	elf_version(EV_CURRENT);

	cleanup(elf_end_indirect) Elf *elf = elf_begin(fd, how, NULL);

	return elf_kind(elf) == ELF_K_ELF ? take(elf) : NULL;
}

Elf_Scn *elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    !strcmp(elf_strptr(elf, names, header->sh_name) ?: "", name))
			return section;
	return NULL;
}

struct reader elf_section_bytes(Elf *elf, const char *name, size_t limit)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_section(elf, name, &header);
	Elf_Data *data = section && header.sh_size <= limit ? elf_rawdata(section, NULL) : NULL;

	return data && data->d_buf ? reader_of(data->d_buf, data->d_size) : reader_of(NULL, 0);
}

bool elf_has_dwarf(Elf *elf)
{
	GElf_Shdr header;

	return elf_section(elf, ".debug_info", &header) ||
	       elf_section(elf, ".zdebug_info", &header);
}

unsigned int elf_machine(Elf *elf)
{
	GElf_Ehdr header;

	return gelf_getehdr(elf, &header) && header.e_ident[EI_DATA] == ELFDATA2LSB
		       ? header.e_machine
		       : EM_NONE;
}
