#include "analyze/callers/chain.h"

void chain_add_code(struct chain *chain, const struct profile *profile, uint32_t code,
		    const struct chain_options *options)
{
	uint32_t frame = profile->codes.rows[code].frame;

	for (size_t depth = chain->count; depth < CHAIN_MAX_LINKS; depth++) {
		uint32_t outer = profile->frames.rows[frame].outer;

		if (!outer || !options->no_inline)
			vec_push(chain, (struct link){ .code = code, .frame = frame });
		if (!outer)
			return;
		frame = outer;
	}
}

size_t chain_of_stack(struct chain *chain, const struct profile *profile, uint32_t code,
		      uint32_t stack, const struct chain_options *options)
{
	unsigned int most = MIN(options->max_stack ?: CHAIN_MAX_LINKS, CHAIN_MAX_LINKS);

	chain->count = 0;
	chain_add_code(chain, profile, code, options);

	size_t own = chain->count;

	for (unsigned int depth = 1; stack && depth < most; depth++) {
		chain_add_code(chain, profile, profile->stacks.rows[stack].code, options);
		stack = profile->stacks.rows[stack].caller;
	}
	return own;
}

struct spot link_spot(const struct profile *profile, const struct link *link)
{
	const struct code *code = &profile->codes.rows[link->code];
	const struct frame *frame = &profile->frames.rows[link->frame];
	string_id function = frame->function ?: frame->outer ? 0 : code->symbol;

	return (struct spot){
		.dso = code->dso,
		.function = function,
		.file = frame->file,
		.line = frame->line,
		.code = function && frame->file && frame->line ? 0 : link->code,
		.inlined = frame->outer != 0,
		.kernel = code->kernel != 0,
	};
}

struct spot spot_function(struct spot spot)
{
	spot.file = spot.line = 0;
	if (spot.function)
		spot.code = 0;
	return spot;
}
