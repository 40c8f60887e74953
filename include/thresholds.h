/* Every number that a verdict rests on. docs/verdicts.md explains the rules that use them. */
#pragma once

/* Observing */

/* Sampling periods. Two samples on a line are a handoff if they are no further apart. */
#define HANDOFF_PERIODS 10
/* Nanoseconds of a probe: long enough for a line to go to another socket and come back. */
#define PROBE_NS 700
/* Nanoseconds. Neighbouring cores pass a line in 20 or more; a hit in the L2 cache adds about 5. */
#define LEAST_TRANSFER_NS 15
/* Seconds for which a line is counted in detail after its last sign of sharing. */
#define TRACKED_SECONDS 30
/* Probes in a row that find a watched line untouched, after which the watch ends. */
#define WATCH_PATIENCE 32

/* Whether a line is contended */

/* The chance that a whole report lists a line or a group whose rates are all below these. */
#define FALSE_ALARM_RATE 0.001
/* Transfers a second. At 100 ns each they take a thousandth of one CPU, so fewer do not matter. */
#define LEAST_TRANSFER_RATE 10000.0
/*
 * A share of timed probes. They cover the delivery of the interrupt too, which takes up to 5 us in
 * a VM, so this is the rate above. It is also ten times the share that noise gives on a good clock.
 */
#define LEAST_TAKEN 0.05
/* A share of one CPU's samples. A thread that meets a busy line less often loses next to nothing.
 */
#define LEAST_USE 0.0002
/* Handoffs or HITMs. Fewer list no line or group without probes, and make no instruction a site. */
#define LEAST_SIGNS 8
/* A share of what independent threads would give. Turns of five periods give a fifth. */
#define LEAST_SIMULTANEOUS 0.5

/* Whether lines make a group */

/* Lines. Fewer are easier to read one by one. */
#define MANY_LINES 8
/* The samples on a group that it takes to list it, on the workloads of docs/accuracy.md. */
#define SAMPLES_TO_LIST 250
/* A share of its group's samples, from which a line is listed by itself. */
#define HOT_MEMBER 0.25
/*
 * Where there are no probes, a count of handoffs and their share of the group's samples. Buffers
 * that are merely used again on another CPU give about one in a hundred.
 */
#define GROUP_HANDOFFS 30
#define GROUP_HANDOFF_SHARE 0.02

/* Whether the sharing is false or true */

/* A share below which a kind of sharing, or of evidence, does not change the verdict. */
#define MINOR 0.1
/*
 * Shares of the collisions to expect if all threads used the line alike, from which bytes count as
 * contested. The two ends of a meeting may be one task that has moved, so it takes more of those.
 * A probe misses a write that is undone, so it takes fewer of these.
 */
#define MEETINGS_COLLIDE 0.6
#define PROBES_COLLIDE 0.25
/*
 * The surprise of a result is minus the logarithm of its chance. The first is one in a thousand,
 * which decides a question about one line; the second is one in twenty, which supports other proof.
 */
#define DECISIVE_SURPRISE 7.0
#define SUPPORTING_SURPRISE 3.0
/* Writes that must have been seen to go elsewhere before bytes are taken to be read-only. */
#define READ_ONLY_PROOF 6
/* Bytes. No field of a lock lies further from the word that is locked: pthread_rwlock_t has 56. */
#define LARGEST_LOCK 56
