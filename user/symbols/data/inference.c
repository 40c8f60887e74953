/*
 * An address is a sum of unknowns. It points into a type if a variable of that pointer type holds
 * a part of the sum, or if one of the unknowns was loaded from a pointer of that type, returned as
 * one, or is one of several such values. What is left of the sum is an offset and an index.
 */
#include "symbols/data/inference.h"

#include "symbols/data/assertions.h"
#include "symbols/data/claims.h"
#include "symbols/data/pointee.h"
#include "symbols/types/spelling.h"

/* For one instruction. */
#define MAX_QUESTIONS 400
#define MAX_DEPTH 24
#define MAX_GUESSES 64
/* A lower constant is an offset, unless the code adds it to its own address. */
#define MIN_FIXED_ADDRESS 0x200000

struct inference {
	struct program *program;
	struct routine routine;
	struct flowgraph graph;
	struct dataflow *flow;
	claim_list claims;
	assertion_list assertions;
	int questions;
};

/* A join whose type is being worked out, which a loop may lead back to. */
struct assumption {
	uint32_t unknown;
	int loads;		       /* of the question that met it... */
	uint64_t constant;	       /* ...and what that had added to it */
	const struct pointee *pointee; /* NULL until one way in has given a type */
	const struct assumption *outer;
};

/* What do `size` bytes at `address`, as it stands before `vertex`, belong to? */
struct address_question {
	struct sum address;
	uint32_t vertex;
	int64_t size;
	int depth, loads;
	bool may_split;
	const struct assumption *assumptions;
};

static bool answer(struct inference *inference, struct address_question question,
		   struct pointee *pointee);

/* A counter, or a choice of constants, is its first value plus any multiple of its step. */
static void spread_index(struct inference *inference, uint32_t unknown, uint64_t *first,
			 uint64_t *step, uint64_t *reach)
{
	autofree choice_list choices = {};
	int64_t low = INT64_MAX, high = INT64_MIN;
	uint64_t common = 0;

	*first = *reach = 0;
	*step = 1;
	dataflow_choices(inference->flow, unknown, &choices);
	vec_for_each(choice, &choices) {
		const struct sum *value = &choice->value;
		int64_t constant = value->constant;

		if (sum_factor(value, unknown) == 1 && !value->terms[1].factor) {
			common = common_stride(common, constant);
		} else if (!value->terms[0].factor) {
			common = common_stride(common, low <= high ? value->constant - low : 0);
			low = MIN(low, constant);
			high = MAX(high, constant);
		} else {
			return;
		}
	}
	if (low <= high) {
		*first = low;
		*step = common;
		*reach = (uint64_t)high - low;
	}
}

/* Adds what is left of an address once a pointer was taken from it. */
static bool add_rest(struct inference *inference, const struct sum *rest, struct pointee *pointee)
{
	uint64_t offset = pointee->offset + rest->constant;

	sum_for_each(term, rest) {
		uint64_t first, step, reach;

		if (term->unknown <= UNKNOWN_THREAD)
			return false;
		spread_index(inference, term->unknown, &first, &step, &reach);
		offset += first * term->factor;
		pointee->stride = common_stride(pointee->stride, step * term->factor);
		if ((int64_t)term->factor > 0)
			pointee->reach += reach * term->factor;
	}
	pointee->offset = offset;
	return offset <= MAX_TYPE_SIZE && pointee->reach <= MAX_TYPE_SIZE;
}

static bool claim_explains(struct inference *inference, const struct claim *claim, uint32_t vertex,
			   const struct sum *address, struct pointee *guess)
{
	struct sum pointer, rest = *address;
	bool has_base = false;

	if (!claim_address(claim, inference->flow, vertex, &pointer))
		return false;
	sum_for_each(term, &pointer) {
		if (sum_factor(address, term->unknown) != term->factor)
			return false;
		has_base |= term->factor == 1;
	}
	*guess = (struct pointee){ .root = claim->root };
	if (!has_base || !sum_add(&rest, &pointer, -1) || !add_rest(inference, &rest, guess))
		return false;
	if (claim->kind != CLAIM_LOCAL || !claim->binding->piece_size)
		return true;
	guess->offset += claim->binding->piece_offset;
	return guess->offset < claim->binding->piece_offset + claim->binding->piece_size;
}

/*
 * A variable counts if it is live, or was on every way here: the same pointer may be cast to other
 * types in other branches.
 */
static void guess_from_claims(struct inference *inference, const struct address_question *question,
			      uint32_t vertex, pointee_list *guesses)
{
	uint64_t here = inference->graph.vertices.items[vertex].instruction.address;
	struct pointee guess;

	vec_for_each(claim, &inference->claims) {
		bool live = claim->binding->low <= here && here < claim->binding->high;

		if (guesses->count == MAX_GUESSES)
			return;
		if ((live &&
		     claim_explains(inference, claim, vertex, &question->address, &guess)) ||
		    (claim->first && vertex == question->vertex &&
		     claim_explains(inference, claim, claim->first, &question->address, &guess) &&
		     flowgraph_dominates(&inference->graph, claim->first, vertex)))
			vec_push(guesses, guess);
	}
}

static bool is_fixed(const struct sum *address)
{
	return sum_factor(address, UNKNOWN_IMAGE) == 1 ||
	       (address->constant >= MIN_FIXED_ADDRESS && -address->constant >= MIN_FIXED_ADDRESS);
}

/* Whether the unknown is this thread's or some CPU's base for its own variables. */
static bool is_thread_base(struct inference *inference, uint32_t id)
{
	struct unknown unknown = dataflow_unknown(inference->flow, id);
	struct program *program = inference->program;

	if (id == UNKNOWN_THREAD)
		return true;
	return unknown.origin == ORIGIN_LOAD && program->ops->holds_cpu_base &&
	       program->ops->holds_cpu_base(program, unknown.operands[0].constant,
					    sum_factor(&unknown.operands[0], UNKNOWN_THREAD));
}

static void guess_from_variables(struct inference *inference, const struct sum *address,
				 bool per_thread, pointee_list *guesses)
{
	struct program *program = inference->program;
	struct sum rest = sum_without(*address, UNKNOWN_IMAGE);
	struct variable variable;

	if (per_thread ? !program->ops->thread_variable(program, address->constant, &variable)
		       : !is_fixed(address) ||
				 !program->ops->variable(program, address->constant, &variable))
		return;

	struct pointee guess = { .root = variable.root, .in_image = !per_thread };

	rest.constant -= variable.address;
	if (add_rest(inference, &rest, &guess))
		vec_push(guesses, guess);
}

/* The pointer's own name serves for an array of scalars, if it is one that the author knows. */
static const char *name_pointer(struct program *program, const struct pointee *holder)
{
	struct route route;

	if (!pointee_route(holder, WORD_SIZE, TO_FIELD, &route))
		return NULL;
	/* OpenMP and lambdas keep the variables that they capture in a nameless struct. */
	if (route.count == 2 && route.hops[1].member && !route.root.type->name &&
	    route.root.kind != ROOT_VARIABLE)
		return route.hops[1].member->name;
	if (!route_is_telling(&route) && !(route.root.name && (route.root.kind == ROOT_LOCAL ||
							       type_is_record(route.root.type))))
		return NULL;
	return type_pool_keep(&program->pool, spell_route(&route, route.count));
}

static bool follow_load(struct inference *inference, struct address_question question,
			const struct unknown *load, struct pointee *pointee)
{
	struct program *program = inference->program;
	const struct sum *address = &load->operands[0];
	struct variable variable;
	struct pointee holder;
	struct route route;

	if (program->ops->linked_variable && sum_factor(address, UNKNOWN_IMAGE) == 1 &&
	    !address->terms[1].factor &&
	    program->ops->linked_variable(program, address->constant, &variable)) {
		*pointee = (struct pointee){ .root = variable.root, .in_image = true };
		return true;
	}

	question.address = *address;
	question.vertex = load->vertex;
	question.size = WORD_SIZE;
	question.loads++;
	question.may_split = false;
	if (!answer(inference, question, &holder) ||
	    !pointee_route(&holder, WORD_SIZE, TO_SCALAR, &route))
		return false;

	const struct hop *end = route_end(&route);

	if (end->type->kind != TYPE_POINTER || !end->type->target || end->start != holder.offset)
		return false;
	*pointee = (struct pointee){
		.root = { .kind = ROOT_POINTEE,
			  .type = end->type->target,
			  .name = name_pointer(program, &holder) },
	};
	return true;
}

static bool follow_call(struct inference *inference, const struct unknown *call,
			struct pointee *pointee)
{
	const struct instruction *code = &inference->graph.vertices.items[call->vertex].instruction;
	struct program *program = inference->program;
	struct type *type = code->target ? program->ops->result(program, code->target) : NULL;

	vec_for_each(site, &inference->routine.calls)
		if (!type && site->return_address == code->address + code->length)
			type = site->result;
	if (!type || type->kind != TYPE_POINTER || !type->target)
		return false;
	*pointee = (struct pointee){ .root = { .kind = ROOT_POINTEE, .type = type->target } };
	return true;
}

/* Every value that it may be, null aside, must point into one type. */
static bool follow_choices(struct inference *inference, struct address_question question,
			   uint32_t id, struct pointee *pointee)
{
	const struct vertex *vertices = inference->graph.vertices.items;
	struct unknown unknown = dataflow_unknown(inference->flow, id);
	struct sum rest = sum_without(question.address, id);
	struct assumption assumption = { id, question.loads, rest.constant, NULL,
					 question.assumptions };
	autofree choice_list choices = {};
	struct pointee other;

	question.assumptions = &assumption;
	dataflow_choices(inference->flow, id, &choices);
	vec_for_each(choice, &choices) {
		bool repeats = unknown.origin == ORIGIN_JOIN &&
			       vertices[choice->vertex].rank >= vertices[unknown.vertex].rank;

		if (!choice->value.terms[0].factor && !choice->value.constant)
			continue;
		question.address = rest;
		question.vertex = choice->vertex;
		if (!sum_add(&question.address, &choice->value, 1) ||
		    !answer(inference, question, assumption.pointee ? &other : pointee) ||
		    (assumption.pointee && !pointee_merge(pointee, &other, repeats)))
			return false;
		assumption.pointee = pointee;
	}
	return assumption.pointee;
}

static void guess_from_assertions(struct inference *inference,
				  const struct address_question *question, uint32_t id,
				  pointee_list *guesses)
{
	struct sum rest = sum_without(question->address, id);

	vec_for_each(assertion, &inference->assertions) {
		struct pointee guess = { .root = { .kind = ROOT_POINTEE,
						   .type = assertion->pointee } };

		if (guesses->count < MAX_GUESSES &&
		    flowgraph_dominates(&inference->graph, assertion->holds_from,
					question->vertex) &&
		    assertion_covers(assertion, &inference->routine, &inference->graph,
				     inference->flow, id) &&
		    add_rest(inference, &rest, &guess))
			vec_push(guesses, guess);
	}
}

static void guess_from_base(struct inference *inference, const struct address_question *question,
			    uint32_t id, pointee_list *guesses)
{
	struct unknown unknown = dataflow_unknown(inference->flow, id);
	struct sum rest = sum_without(question->address, id);
	struct pointee guess;
	bool found = false;

	if (unknown.origin == ORIGIN_LOAD)
		found = follow_load(inference, *question, &unknown, &guess) &&
			add_rest(inference, &rest, &guess);
	else if (unknown.origin == ORIGIN_CALL)
		found = follow_call(inference, &unknown, &guess) &&
			add_rest(inference, &rest, &guess);
	else if (unknown.origin == ORIGIN_JOIN || unknown.origin == ORIGIN_SELECT)
		found = follow_choices(inference, *question, id, &guess);
	if (found)
		vec_push(guesses, guess);
	guess_from_assertions(inference, question, id, guesses);
	if (unknown.origin == ORIGIN_JOIN && unknown.vertex != question->vertex)
		guess_from_claims(inference, question, unknown.vertex, guesses);
}

/* A loop either steps its pointer along, or loads the next one through it. */
static bool answer_by_assumption(const struct assumption *assumption,
				 const struct address_question *question, struct pointee *pointee)
{
	struct sum rest = sum_without(question->address, assumption->unknown);
	uint64_t distance = rest.constant - assumption->constant;

	*pointee = *assumption->pointee;
	sum_for_each(term, &rest)
		pointee->stride = common_stride(pointee->stride, term->factor);
	if (question->loads == assumption->loads)
		pointee->stride = common_stride(pointee->stride, distance);
	else
		pointee->offset = pointee->offset + distance;
	return (uint64_t)pointee->offset <= MAX_TYPE_SIZE;
}

static bool answer(struct inference *inference, struct address_question question,
		   struct pointee *pointee)
{
	autofree pointee_list guesses = {};
	bool per_thread = false;

	if (++inference->questions > MAX_QUESTIONS || ++question.depth > MAX_DEPTH)
		return false;
	for (const struct assumption *known = question.assumptions; known; known = known->outer)
		if (sum_factor(&question.address, known->unknown) == 1 && known->pointee)
			return answer_by_assumption(known, &question, pointee);

	sum_for_each(term, &question.address) {
		per_thread = term->factor == 1 && is_thread_base(inference, term->unknown);
		if (per_thread) {
			question.address = sum_without(question.address, term->unknown);
			break;
		}
	}
	guess_from_variables(inference, &question.address, per_thread, &guesses);
	guess_from_claims(inference, &question, question.vertex, &guesses);
	sum_for_each(term, &question.address)
		if (term->factor == 1)
			guess_from_base(inference, &question, term->unknown, &guesses);
	return pointee_choose(&guesses, question.size, question.may_split, pointee);
}

static bool ask(struct inference *inference, struct address_question question,
		struct inferred *inferred)
{
	struct pointee pointee;

	inference->questions = 0;
	if (!answer(inference, question, &pointee) || pointee.in_image)
		return false;
	if (pointee_route(&pointee, question.size, TO_FIELD, inferred->routes))
		inferred->count = 1;
	else if (pointee_split(&pointee, question.size, inferred->routes))
		inferred->count = 2;
	else
		return false;
	for (int i = 0; i < inferred->count; i++)
		route_shift(&inferred->routes[i], -(pointee.offset + i * pointee.reach));
	return route_is_telling(inferred->routes);
}

bool infer_access(struct inference *inference, uint64_t address, struct inferred *inferred)
{
	struct address_question question = { .vertex = flowgraph_find(&inference->graph, address) };

	question.size = inference->graph.vertices.items[question.vertex].instruction.memory->size;
	if (!question.vertex ||
	    !dataflow_address(inference->flow, question.vertex, &question.address))
		return false;
	if (ask(inference, question, inferred))
		return true;
	question.may_split = true;
	return ask(inference, question, inferred);
}

struct inference *inference_create(struct program *program, uint64_t address)
{
	struct inference *inference = xcalloc(1, sizeof(*inference));
	struct routine *routine = &inference->routine;

	inference->program = program;
	if (program->ops->routine(program, address, routine)) {
		flowgraph_init(&inference->graph,
			       &(struct code_bytes){ routine->start, routine->size, routine->bytes,
						     program->arch });
		inference->flow = dataflow_create(&inference->graph, routine->dataflow_flags);
	}
	if (!inference->flow) {
		inference_destroy(inference);
		return NULL;
	}
	claims_collect(&inference->claims, routine, &inference->graph);
	if (routine->has_interfaces)
		assertions_collect(&inference->assertions, program, &inference->graph,
				   inference->flow);
	return inference;
}

void inference_destroy(struct inference *inference)
{
	if (!inference)
		return;
	vec_free(&inference->claims);
	vec_free(&inference->assertions);
	dataflow_destroy(inference->flow);
	flowgraph_deinit(&inference->graph);
	vec_free(&inference->routine.bindings);
	vec_free(&inference->routine.calls);
	free(inference->routine.bytes);
	free(inference);
}

bool inference_covers(const struct inference *inference, uint64_t address)
{
	return address - inference->routine.start < inference->routine.size;
}
