#include "analyze/advice/layout.h"

#include <string.h>

#include "base/sort.h"

#define MAX_LAYOUT_SIZE (2 * MAX_LINE_SIZE)

/* What one byte belongs to. Neighbours that agree in all of this make a span. */
struct byte_owner {
	enum span_kind kind;
	uint32_t field;
	uint32_t object; /* a part */
	uint32_t access; /* for SPAN_UNNAMED: tells apart accesses that touch */
};

struct painter {
	const struct profile *profile;
	const struct finding *finding;
	struct byte_owner bytes[MAX_LAYOUT_SIZE];
	uint32_t first, last; /* the run of fields that was painted last */
};

const char *span_kind_name(enum span_kind kind)
{
	static const char *const names[] = { "field", "hole", "unnamed", "unknown" };

	return names[kind];
}

const char *span_label(const struct profile *profile, const struct span *span)
{
	static const char *const labels[] = { NULL, "(padding)", "(no name)", "(not seen in use)" };

	return labels[span->kind] ?: profile_text(profile, profile->fields.rows[span->field].name);
}

/* The outermost part whose place is known. */
static uint32_t object_of(const struct profile *profile, uint32_t part)
{
	for (uint32_t outer; (outer = profile->parts.rows[part].outer); part = outer)
		if (profile->parts.rows[outer].flags & PART_FLOATING)
			break;
	return part;
}

static void paint_holes(struct painter *painter, uint32_t base, const struct field *field)
{
	uint32_t id = object_of(painter->profile, field->part);
	const struct part *object = &painter->profile->parts.rows[id];

	for (int64_t at = 0; id && at < profile_line_size(painter->profile); at++) {
		struct byte_owner *byte = &painter->bytes[base + at];

		if (byte->kind == SPAN_UNKNOWN && at >= object->start &&
		    (uint64_t)at - object->start < object->size)
			*byte = (struct byte_owner){ .kind = SPAN_HOLE, .object = id };
	}
}

/* Where fields overlap, the smaller one shows. */
static void paint_field(struct painter *painter, uint32_t base, uint32_t id)
{
	const struct field *fields = painter->profile->fields.rows, *field = &fields[id];

	for (uint32_t at = field->offset; at < MIN(field->offset + field->size, MAX_LINE_SIZE);
	     at++) {
		struct byte_owner *byte = &painter->bytes[base + at];

		if (byte->kind != SPAN_FIELD || field->size < fields[byte->field].size)
			*byte = (struct byte_owner){ .kind = SPAN_FIELD,
						     .field = id,
						     .object = object_of(painter->profile,
									 field->part) };
	}
}

static uint32_t access_end(const struct finding *finding, const struct placed_access *placed)
{
	return MIN(placed->offset + MAX(placed->size, 1), finding->size);
}

/* A line's fields were added together, so they lie around those of its accesses. */
static void paint_fields_around(struct painter *painter, uint32_t base, uint32_t id)
{
	const struct field *fields = painter->profile->fields.rows;
	uint32_t line = fields[id].line;

	if (!id || (id >= painter->first && id <= painter->last))
		return;
	while (id > 1 && fields[id - 1].line == line)
		id--;
	painter->first = id;
	for (; id <= painter->profile->fields.count && fields[id].line == line; id++) {
		paint_holes(painter, base, &fields[id]);
		paint_field(painter, base, id);
		painter->last = id;
	}
}

static void paint(struct painter *painter)
{
	const struct finding *finding = painter->finding;

	for (uint32_t at = 0; at < MAX_LAYOUT_SIZE; at++)
		painter->bytes[at].kind = SPAN_UNKNOWN;
	vec_for_each(placed, &finding->accesses)
		paint_fields_around(painter, placed->offset & profile_line_size(painter->profile),
				    placed->row->field);
	vec_for_each(placed, &finding->accesses) {
		if (placed->row->field)
			continue;
		for (uint32_t at = placed->offset; at < access_end(finding, placed); at++) {
			struct byte_owner *byte = &painter->bytes[at];

			if (byte->kind == SPAN_HOLE || byte->kind == SPAN_UNKNOWN)
				*byte = (struct byte_owner){ .kind = SPAN_UNNAMED,
							     .object = byte->object,
							     .access = placed->offset };
		}
	}
}

static void cut_spans(struct layout *layout, const struct painter *painter)
{
	const struct finding *finding = painter->finding;
	const struct byte_owner *bytes = painter->bytes;
	uint32_t object = 0;

	for (uint32_t at = 0; at < finding->size; at++) {
		if (!at || memcmp(&bytes[at], &bytes[at - 1], sizeof(*bytes)) != 0) {
			if (bytes[at].object && bytes[at].object != object) {
				object = bytes[at].object;
				layout->object_count++;
			}
			vec_push(&layout->spans,
				 ((struct span){
					 .kind = bytes[at].kind,
					 .offset = at,
					 .field = bytes[at].field,
					 .object = bytes[at].object ? layout->object_count : 0,
				 }));
		}

		struct span *span = &layout->spans.items[layout->spans.count - 1];

		span->size++;
		span->written |= finding->written >> at & 1;
		span->contested |= finding->contested >> at & 1;
	}
}

static void count_users(struct span *span, const struct profile *profile,
			const struct finding *finding)
{
	vec_for_each(placed, &finding->accesses) {
		const struct access *access = placed->row;
		const struct task *task = &profile->tasks.rows[access->task];

		if (placed->offset >= span->offset + span->size ||
		    access_end(finding, placed) <= span->offset)
			continue;
		if (access->kind & ACCESS_LOAD) {
			span->reads += access->seen[SEEN_SAMPLES];
			vec_push(&span->readers, task->tid ?: task->pid);
			add_routines(&span->reading_routines, access->routines);
		}
		if (access->kind & ACCESS_STORE) {
			span->writes += access->seen[SEEN_SAMPLES];
			span->written = true;
			vec_push(&span->writers, task->tid ?: task->pid);
			add_routines(&span->writing_routines, access->routines);
		}
	}
	span->readers.count = sort_unique_u32(span->readers.items, span->readers.count);
	span->writers.count = sort_unique_u32(span->writers.items, span->writers.count);
}

void layout_init(struct layout *layout, const struct profile *profile,
		 const struct finding *finding)
{
	struct painter painter = { .profile = profile, .finding = finding };

	*layout = (struct layout){};
	if (finding->kind != FINDING_LINE)
		return;
	paint(&painter);
	cut_spans(layout, &painter);
	vec_for_each(span, &layout->spans)
		count_users(span, profile, finding);
}

void layout_deinit(struct layout *layout)
{
	vec_for_each(span, &layout->spans) {
		vec_free(&span->readers);
		vec_free(&span->writers);
	}
	vec_free(&layout->spans);
}
