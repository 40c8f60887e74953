/*
 * Has Linux 5.10 verify the product's BPF, with its own types and the maps that the loader would
 * make there. It cannot do so directly, as its global functions take no pointers. But later kernels
 * verify each of them alone, knowing only the types of the others, and that can be imitated:
 *
 * - A function becomes a program, in which each pointer argument is a map's value or NULL.
 * - The global functions that it calls become stubs, which overwrite what they are given.
 * - The helpers, instructions and members that came between 5.10 and 5.15 get stand-ins.
 *
 * Prints a line for each function: its name, and "ok" or the end of the verifier's log.
 */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <err.h>
#include <string.h>

#include "collect/engines/engines.h"
#include "collect/host/features.h"
#include "collect/sampler/loader.h"

#define TYPES_FILE "/tmp/types.btf"
#define LOG_TAIL 600

#define INSN(code_, dst, src, off_, imm_)     \
	((struct bpf_insn){ .code = (code_),  \
			    .dst_reg = (dst), \
			    .src_reg = (src), \
			    .off = (off_),    \
			    .imm = (imm_) })
#define MOVE(dst, src) INSN(BPF_ALU64 | BPF_MOV | BPF_X, dst, src, 0, 0)
#define SET(dst, value) INSN(BPF_ALU64 | BPF_MOV | BPF_K, dst, 0, 0, value)
#define CALL(helper) INSN(BPF_JMP | BPF_CALL, 0, 0, 0, helper)
#define ANY_NUMBER CALL(BPF_FUNC_ktime_get_ns)
#define EXIT INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)

/* Of an argument, in place of the size of what it points to. */
enum {
	NUMBER = 0,
	CONTEXT = -1
};

struct function {
	const char *name;
	const struct bpf_insn *code;
	size_t length;
	bool is_global;
	int argument_count, arguments[5];
};

typedef VEC(struct function) function_list;

struct program {
	VEC(struct bpf_insn) code;
	VEC(int) maps;
	bool reads_task;
};

#define EMIT(program, ...)                                          \
	do {                                                        \
		const struct bpf_insn part[] = { __VA_ARGS__ };     \
		for (size_t at_ = 0; at_ < ARRAY_SIZE(part); at_++) \
			vec_push(&(program)->code, part[at_]);      \
	} while (0)

static struct sampler *bpf;
static char verifier_log[8 << 20];

static int argument_of(const struct btf *btf, uint32_t type_id)
{
	const struct btf_type *type = btf__type_by_id(btf, btf__resolve_type(btf, type_id));

	if (!btf_is_ptr(type))
		return NUMBER;

	int target = btf__resolve_type(btf, type->type);
	const char *name = btf__name_by_offset(btf, btf__type_by_id(btf, target)->name_off);

	return strcmp(name, "bpf_perf_event_data") ? btf__resolve_size(btf, target) : CONTEXT;
}

static void list_functions(function_list *functions, const struct bpf_program *program,
			   const struct bpf_prog_load_opts *options)
{
	const struct btf *btf = bpf_object__btf(bpf->obj);
	const struct bpf_func_info *infos = options->func_info;

	for (size_t i = 0; i < options->func_info_cnt; i++) {
		const struct btf_type *type = btf__type_by_id(btf, infos[i].type_id);
		const struct btf_type *prototype = btf__type_by_id(btf, type->type);
		size_t end = i + 1 < options->func_info_cnt ? infos[i + 1].insn_off
							    : bpf_program__insn_cnt(program);
		struct function function = {
			.name = btf__name_by_offset(btf, type->name_off),
			.code = bpf_program__insns(program) + infos[i].insn_off,
			.length = end - infos[i].insn_off,
			.is_global = btf_vlen(type) == BTF_FUNC_GLOBAL,
			.argument_count = btf_vlen(prototype),
		};

		for (int n = 0; function.is_global && n < function.argument_count; n++)
			function.arguments[n] =
				i ? argument_of(btf, btf_params(prototype)[n].type) : CONTEXT;
		vec_push(functions, function);
	}
}

/* It ends by calling what is emitted next. */
static void emit_caller(struct program *program, const struct function *function)
{
	EMIT(program, MOVE(6, 1), INSN(BPF_ST | BPF_MEM | BPF_DW, 10, 0, -8, 0));
	for (int n = 0; n < function->argument_count; n++) {
		int size = function->arguments[n];

		if (size > 0) {
			int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, 4, size, 1, NULL);

			vec_push(&program->maps, map);
			EMIT(program, INSN(BPF_LD | BPF_DW | BPF_IMM, 1, BPF_PSEUDO_MAP_FD, 0, map),
			     {}, MOVE(2, 10), INSN(BPF_ALU64 | BPF_ADD | BPF_K, 2, 0, 0, -8),
			     CALL(BPF_FUNC_map_lookup_elem));
		} else {
			EMIT(program, size == CONTEXT ? MOVE(0, 6) : ANY_NUMBER);
		}
		EMIT(program, INSN(BPF_STX | BPF_MEM | BPF_DW, 10, 0, -16 - 8 * n, 0));
	}
	for (int n = 0; n < function->argument_count; n++)
		EMIT(program, INSN(BPF_LDX | BPF_MEM | BPF_DW, 1 + n, 10, -16 - 8 * n, 0));
	EMIT(program, INSN(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, 2), SET(0, 0), EXIT);
}

static void emit_stub(struct program *program, const struct function *function)
{
	int kept = 6;

	for (int n = 0; n < function->argument_count; n++)
		if (function->arguments[n] > 0) {
			EMIT(program, MOVE(kept, 1 + n));
			kept++;
		}
	for (int n = function->argument_count; n--;)
		if (function->arguments[n] > 0) {
			kept--;
			EMIT(program, INSN(BPF_JMP | BPF_JEQ | BPF_K, kept, 0, 4, 0), MOVE(1, kept),
			     SET(2, function->arguments[n]), SET(3, 0),
			     CALL(BPF_FUNC_probe_read_kernel));
		}
	EMIT(program, ANY_NUMBER, EXIT);
}

static struct bpf_insn stand_in(struct program *program, struct bpf_insn insn)
{
	bool is_helper = insn.code == (BPF_JMP | BPF_CALL) && !insn.src_reg;

	if (is_helper &&
	    (insn.imm == BPF_FUNC_get_current_task_btf || insn.imm == BPF_FUNC_task_pt_regs)) {
		program->reads_task = true;
		return ANY_NUMBER;
	}
	if (is_helper && insn.imm == BPF_FUNC_snprintf)
		return ANY_NUMBER;
	if (BPF_CLASS(insn.code) == BPF_STX && BPF_MODE(insn.code) == BPF_ATOMIC &&
	    insn.imm == BPF_CMPXCHG)
		return INSN(BPF_LDX | BPF_MEM | BPF_SIZE(insn.code), 0, insn.dst_reg, insn.off, 0);
	/* Before Linux 5.16, and some updates of 5.10, a 32-bit spill loses the value's bounds. */
	if (insn.code == (BPF_STX | BPF_MEM | BPF_W) && insn.dst_reg == 10)
		return INSN(BPF_ST | BPF_MEM | BPF_W, 10, 0, insn.off, 1);
	return insn;
}

/* With whatever it calls. */
static void emit_function(struct program *program, const function_list *functions,
			  const struct function *function)
{
	size_t start = program->code.count;
	autofree size_t *places = xcalloc(functions->count, sizeof(*places));

	for (size_t i = 0; i < function->length; i++)
		vec_push(&program->code, stand_in(program, function->code[i]));
	for (size_t i = 0; i < function->length; i++) {
		const struct bpf_insn *call = &function->code[i];
		size_t index = 0;

		if (call->code != (BPF_JMP | BPF_CALL) || call->src_reg != BPF_PSEUDO_CALL)
			continue;
		while (functions->items[index].code != call + 1 + call->imm)
			index++;
		if (!places[index]) {
			places[index] = program->code.count;
			if (functions->items[index].is_global)
				emit_stub(program, &functions->items[index]);
			else
				emit_function(program, functions, &functions->items[index]);
		}
		program->code.items[start + i].imm = places[index] - (start + i + 1);
	}
}

static bool loads(const struct program *program, enum bpf_prog_type type, bool with_log)
{
	LIBBPF_OPTS(bpf_prog_load_opts, logging, .log_level = 1, .log_buf = verifier_log,
		    .log_size = sizeof(verifier_log));
	autoclose int fd = bpf_prog_load(type, NULL, "GPL", program->code.items,
					 program->code.count, with_log ? &logging : NULL);

	return fd >= 0;
}

/* A pointer to the task is only a number here, so each load through one must give way to a copy. */
static bool drop_refused_load(struct program *program)
{
	const char *line = strstr(verifier_log, " invalid mem access 'inv'");

	if (!program->reads_task || !line)
		return false;
	for (int newlines = 0; newlines < 2; newlines += *line == '\n')
		line--;

	struct bpf_insn *load = &program->code.items[strtoul(line, NULL, 10)];

	if (BPF_CLASS(load->code) != BPF_LDX)
		return false;
	*load = MOVE(load->dst_reg, load->src_reg);
	return true;
}

static void verify(const function_list *functions, const struct function *function,
		   enum bpf_prog_type type)
{
	struct program program = {};

	emit_caller(&program, function);
	emit_function(&program, functions, function);

	bool accepted = false;

	do
		accepted = loads(&program, type, false);
	while (!accepted && !loads(&program, type, true) && drop_refused_load(&program));

	size_t length = strlen(verifier_log);

	printf("%s: %s\n", function->name,
	       accepted ? "ok" : verifier_log + length - MIN(length, LOG_TAIL));
	vec_for_each(map, &program.maps)
		close(*map);
	vec_free(&program.maps);
	vec_free(&program.code);
}

static bool is_new(const char *name)
{
	static VEC(const char *) names;

	vec_for_each(known, &names)
		if (!strcmp(*known, name))
			return false;
	vec_push(&names, name);
	return true;
}

/* libbpf calls this when it has relocated a program, and then loads the nothing that is left. */
static int verify_program(struct bpf_program *program, struct bpf_prog_load_opts *options,
			  long cookie)
{
	struct bpf_insn nothing[] = { SET(0, 0), EXIT };
	autofree function_list functions = {};

	(void)cookie;
	list_functions(&functions, program, options);
	vec_for_each(function, &functions)
		if (function->is_global && is_new(function->name))
			verify(&functions, function, bpf_program__type(program));
	options->func_info_cnt = options->line_info_cnt = 0;
	return bpf_program__set_insns(program, nothing, ARRAY_SIZE(nothing));
}

static struct btf_member *member_of(struct btf *btf, const char *structure, const char *name)
{
	const struct btf_type *type =
		btf__type_by_id(btf, btf__find_by_name_kind(btf, structure, BTF_KIND_STRUCT));
	struct btf_member *member = btf_members(type);

	while (strcmp(btf__name_by_offset(btf, member->name_off), name) != 0)
		member++;
	return member;
}

/* The kernel's types, plus perf_event_attr.sig_data of Linux 5.13 and weight.full of 5.12. */
static void write_types(void)
{
	struct btf *btf = btf__load_vmlinux_btf();
	int sig_data = btf__add_str(btf, "sig_data");
	int weight = btf__add_union(btf, "perf_sample_weight", sizeof(uint64_t));
	autofclose FILE *file = fopen(TYPES_FILE, "we");
	uint32_t size;

	btf__add_field(btf, "full", member_of(btf, "perf_sample_data", "weight")->type, 0, 0);
	member_of(btf, "perf_sample_data", "weight")->type = weight;
	member_of(btf, "perf_event_attr", "sample_regs_intr")->name_off = sig_data;

	const void *bytes = btf__raw_data(btf, &size);

	if (!file || !bytes || fwrite(bytes, size, 1, file) != 1)
		err(1, "cannot write " TYPES_FILE);
	btf__free(btf);
}

int main(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, handler, .prog_prepare_load_fn = verify_program);
	LIBBPF_OPTS(bpf_object_open_opts, types, .btf_custom_path = TYPES_FILE);
	const struct collect_options options = {
		.engine = ENGINE_TIMER,
		.contents = CONTENT_CACHELINES | CONTENT_HITS | CONTENT_CALLERS,
		.map_entries = 64,
		.max_overhead = 1,
	};
	struct plan plan;

	write_types();
	libbpf_register_prog_handler("perf_event", BPF_PROG_TYPE_PERF_EVENT, 0, &handler);
	libbpf_register_prog_handler("raw_tp", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, &handler);
	bpf = sampler__open_opts(&types);
	if (!bpf || plan_init(&plan, &options, 1, bpf))
		errx(1, "cannot plan a run");
	plan.contents |= CONTENT_BRANCHES | CONTENT_PATHS;
	loader_configure(&(struct loader){ .bpf = bpf,
					   .cpu_count = 1,
					   .preallocates = !has_growing_hashes() },
			 &plan, &(struct target){ .scope = SCOPE_CPUS }, &options);
	/* The verifier skips what is switched off. */
	bpf->rodata->settings.filter = FILTER_PIDS;
	bpf->rodata->settings.several_events = bpf->rodata->settings.exporting = true;
	bpf->rodata->samples_guests = true;
	return sampler__load(bpf) != 0;
}
