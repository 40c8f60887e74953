/* The running kernel, as its BTF and its symbols describe it. */
#include <bpf/btf.h>
#include <string.h>

#include "arch/flowgraph.h"
#include "symbols/elf/binary.h"
#include "symbols/types/program.h"

struct btf_program {
	struct program program; /* first, so that one pointer is both */
	struct machine *machine;
	struct btf *btf;
	const struct btf_type *per_cpu; /* the section of per-CPU variables, or NULL */
	TABLE(struct named_id {
		uint64_t hash; /* of the name of a function or a variable */
		uint32_t id;   /* 0 if several have that name */
	}) names;
};

static struct type *read_type(struct btf_program *self, uint32_t id, int depth);

static struct btf_program *self_of(struct program *program)
{
	return (struct btf_program *)program;
}

static const char *name_at(const struct btf_program *self, uint32_t offset)
{
	return offset ? btf__name_by_offset(self->btf, offset) : NULL;
}

static void complete_record(struct type *type)
{
	struct btf_program *self = type->reader;
	const struct btf_type *record = type->key;

	for (int i = 0; i < btf_vlen(record); i++) {
		const struct btf_member *raw = &btf_members(record)[i];
		uint32_t first = btf_member_bit_offset(record, i);
		uint32_t bits = btf_member_bitfield_size(record, i);
		struct member member = {
			.name = name_at(self, raw->name_off),
			.type = read_type(self, raw->type, 0),
			.offset = first / 8,
			.bitfield_bytes = bits ? howmany(first % 8 + bits, 8) : 0,
		};

		if (member.type)
			vec_push(&type->members, member);
	}
}

/* `alias` is the name of a typedef, for a record that has none. */
static struct type read_record(struct btf_program *self, const struct btf_type *raw,
			       const char *alias)
{
	const char *name = name_at(self, raw->name_off);
	const char *keyword = btf_is_union(raw) ? "union" : "struct";

	return (struct type){
		.kind = btf_is_union(raw) ? TYPE_UNION : TYPE_STRUCT,
		.role = type_role_of(name ?: alias, LANGUAGE_C),
		.language = LANGUAGE_C,
		.name = name ? type_pool_keep(&self->program.pool,
					      xasprintf("%s %s", keyword, name))
			     : alias,
		.size = raw->size,
		.complete = complete_record,
		.reader = self,
		.key = raw,
	};
}

static struct type *read_type(struct btf_program *self, uint32_t id, int depth)
{
	const struct btf_type *raw = btf__type_by_id(self->btf, id);
	struct type_pool *pool = &self->program.pool;
	struct type type, *target;

	if (!id || !raw || depth > MAX_TYPE_DEPTH)
		return NULL;
	target = type_pool_find(pool, raw);
	if (target)
		return target;

	if (btf_is_mod(raw) || btf_is_typedef(raw)) {
		target = read_type(self, raw->type, depth + 1);
		if (!btf_is_typedef(raw) || !target || !type_is_record(target) || target->name)
			return target;
		type = read_record(self, target->key, name_at(self, raw->name_off));
	} else if (btf_is_composite(raw)) {
		type = read_record(self, raw, NULL);
	} else if (btf_is_ptr(raw)) {
		type = type_pointer(pool, read_type(self, raw->type, depth + 1), LANGUAGE_C);
	} else if (btf_is_array(raw)) {
		target = read_type(self, btf_array(raw)->type, depth + 1);
		if (!target)
			return NULL;
		type = type_array(pool, target, btf_array(raw)->nelems, LANGUAGE_C);
	} else {
		type = (struct type){
			.language = LANGUAGE_C,
			.name = btf_is_func_proto(raw) ? "function" : name_at(self, raw->name_off),
			.size = MAX(btf__resolve_size(self->btf, id), 0),
		};
	}
	return type_pool_add(pool, raw, &type);
}

/* Clones such as foo.isra.0 take other arguments than foo, and are rightly not found. */
static const struct btf_type *find_named(struct btf_program *self, const char *name, int kind)
{
	uint64_t hash = hash_bytes(name, strlen(name));
	uint32_t id = self->names.rows[table_find(&self->names.table, &hash)].id;
	const struct btf_type *found = btf__type_by_id(self->btf, id);

	return found && btf_kind(found) == kind ? found : NULL;
}

static bool read_variable(struct btf_program *self, const struct btf_type *raw, uint64_t address,
			  struct variable *variable)
{
	struct type *type = raw ? read_type(self, raw->type, 0) : NULL;

	if (!type || !raw->name_off)
		return false;
	*variable = (struct variable){
		.root = { .kind = ROOT_VARIABLE,
			  .type = type,
			  .name = name_at(self, raw->name_off) },
		.address = address,
		.start = address,
		.end = address + type->size,
	};
	return true;
}

static bool btf_variable(struct program *program, uint64_t address, struct variable *variable)
{
	struct btf_program *self = self_of(program);
	struct elf_symbol symbol;

	return machine_kernel_symbol(self->machine, address, &symbol) &&
	       read_variable(self, find_named(self, symbol.name, BTF_KIND_VAR), symbol.address,
			     variable) &&
	       address < variable->end;
}

/* Up to Linux 6.14 the offset is one in the section; later, the variable's own address. */
static bool btf_thread_variable(struct program *program, uint64_t offset, struct variable *variable)
{
	struct btf_program *self = self_of(program);

	if (is_kernel_address(program->arch, offset))
		return btf_variable(program, offset, variable);
	for (int i = 0; self->per_cpu && i < btf_vlen(self->per_cpu); i++) {
		const struct btf_var_secinfo *entry = &btf_var_secinfos(self->per_cpu)[i];

		if (offset - entry->offset < entry->size)
			return read_variable(self, btf__type_by_id(self->btf, entry->type),
					     entry->offset, variable);
	}
	return false;
}

static bool btf_holds_cpu_base(struct program *program, uint64_t address, bool per_cpu)
{
	struct variable variable;
	struct elf_symbol symbol;

	if (per_cpu)
		return btf_thread_variable(program, address, &variable) &&
		       !strcmp(variable.root.name, OWN_CPU_BASE);
	return machine_kernel_symbol(self_of(program)->machine, address, &symbol) &&
	       !strcmp(symbol.name, CPU_BASES);
}

static const struct btf_type *find_prototype(struct btf_program *self, uint64_t start)
{
	const struct btf_type *function = NULL;
	struct elf_symbol symbol;

	if (machine_kernel_symbol(self->machine, start, &symbol) && symbol.address == start)
		function = find_named(self, symbol.name, BTF_KIND_FUNC);
	function = function ? btf__type_by_id(self->btf, function->type) : NULL;
	return function && btf_is_func_proto(function) ? function : NULL;
}

static bool fits_register(const struct type *type)
{
	return type && type->size && type->size <= WORD_SIZE;
}

static bool btf_routine(struct program *program, uint64_t address, struct routine *routine)
{
	struct btf_program *self = self_of(program);
	const uint8_t *bytes =
		machine_kernel_code(self->machine, address, &routine->start, &routine->size);
	const struct btf_type *prototype = bytes ? find_prototype(self, routine->start) : NULL;

	if (!bytes || routine->size > MAX_FUNCTION_SIZE)
		return false;
	routine->bytes = memcpy(xcalloc(routine->size, 1), bytes, routine->size);
	/* A large result or argument moves those after it to other registers. */
	if (!prototype || (prototype->type && !fits_register(read_type(self, prototype->type, 0))))
		return true;
	for (int i = 0;
	     i < btf_vlen(prototype) && program->arch->argument_registers[i] != REGISTER_NONE;
	     i++) {
		const struct btf_param *parameter = &btf_params(prototype)[i];
		struct binding binding = {
			.low = routine->start,
			.high = routine->start + routine->size,
			.type = read_type(self, parameter->type, 0),
			.name = name_at(self, parameter->name_off),
			.base = program->arch->argument_registers[i],
			.at_entry = true,
		};

		if (!fits_register(binding.type))
			break;
		vec_push(&routine->bindings, binding);
	}
	return true;
}

static struct type *btf_result(struct program *program, uint64_t address)
{
	const struct btf_type *prototype = find_prototype(self_of(program), address);

	return prototype ? read_type(self_of(program), prototype->type, 0) : NULL;
}

static void btf_destroy(struct program *program)
{
	struct btf_program *self = self_of(program);

	table_deinit(&self->names.table);
	type_pool_deinit(&program->pool);
	btf__free(self->btf);
	free(self);
}

static void index_names(struct btf_program *self)
{
	for (uint32_t id = 1; id < btf__type_cnt(self->btf); id++) {
		const struct btf_type *raw = btf__type_by_id(self->btf, id);
		const char *name = name_at(self, raw->name_off) ?: "";

		if (btf_is_datasec(raw) && !strcmp(name, ".data..percpu"))
			self->per_cpu = raw;
		if (!btf_is_func(raw) && !btf_is_var(raw))
			continue;

		struct named_id *row =
			table_get(&self->names, .hash = hash_bytes(name, strlen(name)), .id = id);

		if (row->id != id)
			row->id = 0;
	}
}

struct program *btf_program_create(struct machine *machine, const char *btf_path)
{
	static const struct program_ops ops = {
		.variable = btf_variable,
		.thread_variable = btf_thread_variable,
		.holds_cpu_base = btf_holds_cpu_base,
		.routine = btf_routine,
		.result = btf_result,
		.destroy = btf_destroy,
	};
	struct btf *btf = btf__parse_raw(btf_path);

	if (!btf)
		return NULL;

	struct btf_program *self = xcalloc(1, sizeof(*self));

	*self = (struct btf_program){ .program = { .arch = arch_host(), .ops = &ops },
				      .machine = machine,
				      .btf = btf };
	type_pool_init(&self->program.pool);
	table_init(&self->names.table, sizeof(struct named_id), sizeof(uint64_t));
	index_names(self);
	return &self->program;
}
