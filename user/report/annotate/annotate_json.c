/* Annotations as JSON. docs/annotate.md lists the members. */
#include "arch/instruction.h"
#include "report/annotate/annotate.h"
#include "report/annotate/annotation_rows.h"
#include "report/envelope.h"

static json_t *text_json(const char *text)
{
	return text ? json_string(text) : json_null();
}

static json_t *columns_json(const struct annotation *annotation)
{
	static const char *const kinds[] = {
		[COLUMN_EVENT] = "event",
		[COLUMN_CONTENTION] = "contention",
		[COLUMN_LOADS] = "loads",
		[COLUMN_STORES] = "stores",
	};
	json_t *list = json_array();

	for (size_t i = 0; i < annotation->column_count; i++) {
		const struct annotation_column *column = &annotation->index->columns.items[i];
		json_t *object = json_object();

		json_put(object, "name", json_string(column->name));
		json_put(object, "kind", json_string(kinds[column->kind]));
		json_put(object, "samples", count_json(annotation->sums[i].samples));
		json_put(object, "percent", decimal_json(annotation_share(annotation, i)));
		json_array_append_new(list, object);
	}
	return list;
}

static json_t *source_json(const struct report *names, const struct source_row *row)
{
	const struct frame *frame = &names->profile->frames.rows[row->frame];
	json_t *object = json_object();

	source_json_add(object, names, frame->function, frame->file, frame->line);
	json_put(object, "depth", json_integer(row->depth));
	json_put(object, "inlined", json_boolean(row->depth));
	json_put(object, "text", text_json(row->text));
	return object;
}

static json_t *source_check_json(const struct annotation *annotation)
{
	static const char *const checks[] = {
		[SOURCE_VERIFIED] = "checksum",
		[SOURCE_DATED] = "date",
		[SOURCE_CHOSEN] = "none",
	};

	return text_json(annotation->has_source_text ? checks[annotation->source_match] : NULL);
}

static json_t *bytes_json(const uint8_t *bytes, size_t size)
{
	char hex[2 * MAX_INSTRUCTION_SIZE + 1] = "";

	for (size_t i = 0; i < size; i++)
		snprintf(hex + 2 * i, 3, "%02x", bytes[i]);
	return json_string(hex);
}

static void add_figures(json_t *object, const struct annotation *annotation,
			const struct annotated_instruction *instruction)
{
	json_t *samples = json_array(), *percent = json_array();

	for (size_t i = 0; i < annotation->column_count; i++) {
		json_array_append_new(
			samples, count_json(instruction->sums ? instruction->sums[i].samples : 0));
		json_array_append_new(percent,
				      decimal_json(annotation_percent(annotation, instruction, i)));
	}
	json_put(object, "hot", json_boolean(instruction->hot));
	json_put(object, "samples", samples);
	json_put(object, "percent", percent);
}

static json_t *instruction_json(const struct annotation *annotation, const struct report *report,
				const struct annotated_instruction *instruction)
{
	struct report names = { &annotation->names, .options = report->options };
	cleanup(json_decrefp) json_t *code = code_json(&names, instruction->code, 0);
	json_t *object = json_object(), *data = json_array(), *source = json_array();
	bool jumps = instruction->target != NO_INSTRUCTION;

	vec_for_each(name, &instruction->data)
		json_array_append_new(data, string_json(report, *name));
	vec_for_each(row, &instruction->source)
		json_array_append_new(source, source_json(&names, row));
	json_put(object, "address",
		 address_json(report, annotation->address + instruction->offset));
	json_put(object, "offset", json_integer(instruction->offset));
	json_put(object, "bytes",
		 bytes_json(annotation->bytes + instruction->offset, instruction->length));
	json_put(object, "text", json_string(instruction->text));
	json_put(object, "comment", text_json(instruction->referent));
	json_put(object, "target", jumps ? json_integer(instruction->target) : json_null());
	add_figures(object, annotation, instruction);
	json_put(object, "data", data);
	json_put(object, "frames", json_incref(json_object_get(code, "frames")));
	json_put(object, "source", source);
	return object;
}

json_t *annotation_json(const struct annotation *annotation, const struct report *report)
{
	const struct sampled_function *function =
		&annotation->index->functions.rows[annotation->function];
	const struct dso *dso = &report->profile->dsos.rows[function->dso];
	json_t *object = json_object(), *hot = json_array(), *instructions = json_array();
	autofree char *missing = describe_missing_source(annotation, report->options);

	vec_for_each(at, &annotation->hot)
		json_array_append_new(hot, json_integer(*at));
	vec_for_each(instruction, &annotation->instructions)
		json_array_append_new(instructions,
				      instruction_json(annotation, report, instruction));
	json_put(object, "function", json_string(annotation->name));
	json_put(object, "dso", string_json(report, dso->name));
	json_put(object, "path", string_json(report, dso->path));
	json_put(object, "build_id", string_json(report, dso->build_id));
	json_put(object, "address", address_json(report, annotation->address));
	json_put(object, "size", count_json(annotation->size));
	json_put(object, "columns", columns_json(annotation));
	json_put(object, "source_check", source_check_json(annotation));
	json_put(object, "source_note", text_json(missing));
	json_put(object, "hot", hot);
	json_put(object, "instructions", instructions);
	return object;
}

static void add_annotation(const struct annotation *annotation, const struct report *report,
			   void *list)
{
	json_array_append_new(list, annotation_json(annotation, report));
}

int annotate_json(FILE *out, const struct report *report)
{
	cleanup(json_decrefp) json_t *list = json_array();

	if (annotate_visit(report, add_annotation, list) < 0)
		return -1;

	json_t *root = envelope_json(report, "annotate");

	json_put(root, "annotations", take(list));
	return envelope_print(out, report, root);
}
