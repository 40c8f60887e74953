#include "runtime/objects.h"

#include "base/clock.h"

#define MOST_TENANCIES_OF_LINE 64

/* Together about 40 MB at most. */
#define MOST_TENANCIES 65536
#define MOST_EPOCHS 65536
#define MOST_TYPES 1024

/* Longer than a row waits for its drain. */
#define RECENT_NS (4 * NS_PER_S)
/* Outside the heap nothing says when memory changes its use, so a proof lasts only this long. */
#define PROOF_NS (NS_PER_S / 2)
/* Samples that came this much before the runtime was open are taken to be of its first epoch. */
#define OPENING_NS (250 * NS_PER_MS)

void objects_init(struct objects *objects)
{
	*objects = (struct objects){};
	table_init(&objects->types.table, sizeof(struct known_type),
		   offsetof(struct known_type, type));
	table_init(&objects->tenancies.table, sizeof(struct tenancy),
		   offsetof(struct tenancy, last_seen));
	table_init(&objects->epochs.table, sizeof(struct line_epoch),
		   offsetof(struct line_epoch, object));
}

void objects_deinit(struct objects *objects)
{
	table_for_each(id, &objects->types)
		free(objects->types.rows[id].type);
	table_deinit(&objects->types.table);
	table_deinit(&objects->tenancies.table);
	table_deinit(&objects->epochs.table);
}

static uint64_t numbered(uint64_t address_space, uint64_t tenancy)
{
	return address_space | tenancy << TENANCY_SHIFT;
}

static uint64_t occupied(const struct tenancy *tenancy)
{
	uint64_t bytes = 0;

	for (uint32_t i = 0; i < tenancy->objects.count; i++)
		bytes |= line_object_bytes(&tenancy->objects.items[i]);
	return bytes;
}

static bool holds(const struct tenancy *tenancy, const struct line_object *object)
{
	for (const struct line_object *known = tenancy->objects.items;
	     known < tenancy->objects.items + tenancy->objects.count; known++)
		if (known->start == object->start && known->size == object->size &&
		    known->type_id == object->type_id)
			return true;
	return false;
}

/* Row 0, which holds nothing, if there is none. */
static struct tenancy *tenancy_of(const struct objects *objects, uint64_t object, uint64_t position)
{
	struct tenancy key = { .object = object, .position = position };

	return &objects->tenancies.rows[table_find(&objects->tenancies.table, &key)];
}

/* One that has this very object, so that what the collector leaves in place stays one line. */
static struct tenancy *choose_tenancy(struct objects *objects, const struct line_epoch *line,
				      const struct line_object *object)
{
	for (uint64_t number = 0; number < MOST_TENANCIES_OF_LINE; number++) {
		struct tenancy *tenancy = table_get(&objects->tenancies,
						    .object = numbered(line->address_space, number),
						    .position = line->position);

		if (!tenancy->objects.count || holds(tenancy, object))
			return tenancy;
	}
	return NULL;
}

static bool admit(struct tenancy *tenancy, const struct line_object *object)
{
	if (holds(tenancy, object))
		return true;
	if (occupied(tenancy) & line_object_bytes(object) ||
	    tenancy->objects.count == MOST_LINE_OBJECTS)
		return false;
	tenancy->objects.items[tenancy->objects.count++] = *object;
	return true;
}

static const struct runtime_type *type_of(struct objects *objects, struct instance *instance,
					  const struct snapshot *snapshot, uint64_t id)
{
	struct known_type *known =
		table_get(&objects->types, .address_space = snapshot->address_space, .id = id);

	known->type = known->type ?: remote_type(&instance->remote, snapshot->time, id);
	return known->type;
}

bool objects_learn(struct objects *objects, struct instance *instance,
		   const struct snapshot *snapshot)
{
	uint64_t offset = snapshot->address % MAX_LINE_SIZE;
	struct line_epoch key = { .address_space = snapshot->address_space,
				  .position = snapshot->address - offset,
				  .epoch = snapshot->epoch };
	struct line_epoch *line = &objects->epochs.rows[table_find(&objects->epochs.table, &key)];

	if (line->proven >> offset & 1 && snapshot->time < line->last_seen + PROOF_NS)
		return true;
	if (objects->tenancies.count >= MOST_TENANCIES || objects->epochs.count >= MOST_EPOCHS ||
	    objects->types.count >= MOST_TYPES)
		return false;

	struct runtime_object found = remote_object(&instance->remote, snapshot);
	struct line_object object = {
		.start = found.start - key.position,
		.size = found.size,
		.type = found.type ? type_of(objects, instance, snapshot, found.type) : NULL,
		.type_id = found.type,
	};
	struct tenancy *tenancy =
		line->proven ? tenancy_of(objects, line->object, key.position) : NULL;

	if (!object.type)
		return true;
	if (!tenancy || !admit(tenancy, &object)) {
		/* Nothing moves within an epoch, so one of the two is wrong. The first stands. */
		if (tenancy && snapshot->epoch)
			return true;
		tenancy = choose_tenancy(objects, &key, &object);
		if (!tenancy)
			return false;
		admit(tenancy, &object);
		line = table_row(&objects->epochs.table,
				 table_intern(&objects->epochs.table, &key));
		line->object = tenancy->object;
		line->proven = 0;
	}
	line->proven |= line_object_bytes(&object);
	line->last_seen = tenancy->last_seen = snapshot->time;
	tenancy->objects.language = instance->remote.runtime->language;
	return true;
}

uint64_t objects_line(const struct objects *objects, const struct instance *instance,
		      struct object_access access)
{
	uint64_t offset = access.address % MAX_LINE_SIZE;
	bool moves = is_in_heap(&instance->facts, access.address);
	struct line_epoch key = { .address_space = access.address_space,
				  .position = access.address - offset,
				  .epoch = access.epoch };

	if (moves && !access.epoch && instance->opened - access.time < OPENING_NS)
		key.epoch = instance->first_epoch;

	const struct line_epoch *line =
		&objects->epochs.rows[table_find(&objects->epochs.table, &key)];

	if (!line->proven)
		return numbered(access.address_space, moves ? UNKNOWN_TENANCY : 0);

	uint64_t of_other_epochs =
		occupied(tenancy_of(objects, line->object, key.position)) & ~line->proven;

	return of_other_epochs >> offset & 1 ? numbered(access.address_space, UNKNOWN_TENANCY)
					     : line->object;
}

static void keep_tenancy(struct objects *kept, struct objects *old, const struct tenancy *tenancy)
{
	table_intern(&kept->tenancies.table, tenancy);
	for (uint32_t i = 0; i < tenancy->objects.count; i++) {
		struct known_type key = { .address_space = tenancy->object % numbered(0, 1),
					  .id = tenancy->objects.items[i].type_id };

		key.type = take(old->types.rows[table_find(&old->types.table, &key)].type);
		table_intern(&kept->types.table, &key);
	}
}

void objects_sweep(struct objects *objects, const struct profile *profile)
{
	uint64_t now = now_ns();
	struct objects kept;

	if (now < objects->last_sweep + RECENT_NS || !objects->types.count)
		return;
	objects_init(&kept);
	kept.last_sweep = now;
	table_for_each(id, &objects->epochs)
		if (objects->epochs.rows[id].last_seen + RECENT_NS > now)
			table_intern(&kept.epochs.table, &objects->epochs.rows[id]);
	table_for_each(id, &objects->tenancies) {
		const struct tenancy *tenancy = &objects->tenancies.rows[id];
		struct line line = { .object = tenancy->object,
				     .position = tenancy->position,
				     .space = SPACE_PRIVATE };

		if (tenancy->last_seen + RECENT_NS > now ||
		    table_find(&profile->lines.table, &line))
			keep_tenancy(&kept, objects, tenancy);
	}
	objects_deinit(objects);
	*objects = kept;
}

struct line_naming {
	uint64_t used; /* a mask of bytes */
	uint32_t first_field, end_field;
};

void objects_name(const struct objects *objects, struct profile *profile)
{
	autofree struct line_naming *lines = xcalloc(profile->lines.count + 1, sizeof(*lines));

	table_for_each(id, &profile->accesses) {
		const struct access *access = &profile->accesses.rows[id];

		lines[access->line].used |=
			byte_mask(access->offset % MAX_LINE_SIZE, access->size ?: 1);
	}
	table_for_each(id, &profile->lines) {
		const struct line *line = &profile->lines.rows[id];
		const struct tenancy *tenancy = tenancy_of(objects, line->object, line->position);

		lines[id].first_field = profile->fields.count + 1;
		if (line->space == SPACE_PRIVATE && tenancy->objects.count && lines[id].used)
			lay_out_line(profile, id, &tenancy->objects, lines[id].used);
		lines[id].end_field = profile->fields.count + 1;
	}
	table_for_each(id, &profile->accesses) {
		struct access *access = &profile->accesses.rows[id];
		const struct line_naming *line = &lines[access->line];

		for (uint32_t field = line->first_field; field < line->end_field; field++)
			if (access->offset - profile->fields.rows[field].offset <
			    profile->fields.rows[field].size)
				access->field = field;
	}
}
