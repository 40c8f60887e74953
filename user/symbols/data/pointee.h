/* A guess at what an address points into, and the choice among several such guesses. */
#pragma once

#include "symbols/types/route.h"

struct pointee {
	struct root root;
	int64_t offset;	 /* from the root's start, with every unknown index taken as 0 */
	uint64_t stride; /* any multiple of it may have been added */
	uint64_t reach;	 /* how much further on some other path through the code leads */
	bool in_image;	 /* the root is an ordinary global */
};

typedef VEC(struct pointee) pointee_list;

/* The route to the bytes, from a root at 0. False if such an access makes no sense there. */
bool pointee_route(const struct pointee *pointee, int64_t size, enum descent descent,
		   struct route *route);

/* The two routes of a guess that stands for either of two fields, as `id ? &p->a : &p->b` does. */
bool pointee_split(const struct pointee *pointee, int64_t size, struct route routes[2]);

/*
 * The outermost of the guesses that make sense, as those that can be split do if `may_split`.
 * False if there is none, or two contradict.
 */
bool pointee_choose(pointee_list *guesses, int64_t size, bool may_split, struct pointee *best);

/* Widens `pointee` to stand for `other` too, which is a later turn of a loop if `repeats`. */
bool pointee_merge(struct pointee *pointee, const struct pointee *other, bool repeats);
