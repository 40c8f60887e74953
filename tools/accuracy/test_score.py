"""The scorer must fail a tool that is wrong, in each of the ways that it can be."""
import unittest
from typing import Optional, Sequence

from .catalog import SAYS_FALSE, SAYS_MIXED, SAYS_TRUE, SAYS_UNKNOWN, Case, Sharing, cases
from .programs import Program
from .real import check_memcached, stack_alarms
from .report import Json, blind_share
from .score import Result, read_report, targets
from .truth import Naming, Truth, judge_name

TRUTH = Truth.parse("field 0x1000 8 1 0 counters(counters).requests\n"
                    "field 0x1008 8 1 0 counters(counters).errors\n"
                    "field 0x2004 8 4 16 rows[#](row).cells[/4]\n"
                    "rate 1000.0\n")


def line(verdict: str, name: Optional[str] = "counters.errors", address: int = 0x1000) -> Json:
    access = {"offset": 8, "size": 8, "kind": "rmw", "samples": 100, "data": name, "ip": "0x4010"}
    return {"address": hex(address), "verdict": verdict, "accesses": [access]}


def site(verdict: str, function: str = "step", ip: int = 0x4010, dso: str = "program") -> Json:
    return {"verdict": verdict, "ip": hex(ip), "dso": dso, "frames": [{"function": function}],
            "spread": False, "samples": 100}


def group(verdict: str, function: str = "step") -> Json:
    return site(verdict, function) | {"spread": True}


def report(findings: Sequence[Json]) -> Json:
    return {"cachelines": [each for each in findings if "accesses" in each],
            "sites": [each for each in findings if "accesses" not in each]}


def result(sharing: Sharing, plain: Sequence[Json], twin: Sequence[Json] = (),
           slowdown: Optional[float] = 3, required: bool = False) -> Result:
    case = Case(Program("globals.c", "gcc", 2), "test", sharing, False, required)
    return Result(case, slowdown, read_report(report(plain), TRUTH),
                  read_report(report(twin), TRUTH))


def passes(*results: Result, whole: bool = False) -> bool:
    return all(met for met, _ in targets(list(results), whole))


class Names(unittest.TestCase):
    def test_spellings(self) -> None:
        nested = "shards[3](shard).stats(stats).hits"
        for name, path, expected in [
            ("shards[3].stats.hits", nested, Naming.EXACT),
            ("(struct shard).stats.hits", nested, Naming.EXACT),
            ("(struct stats).hits", nested, Naming.EXACT),
            ("shards[].stats.hits", nested, Naming.EXACT),
            ("shards[3].stats", nested, Naming.ENCLOSING),
            ("shards", nested, Naming.ENCLOSING),
            (None, nested, Naming.UNNAMED),
            ("shards[2].stats.hits", nested, Naming.WRONG),
            ("shards[3].stats.hit", nested, Naming.WRONG),
            ("shards[3].stats.hits._M_i", nested, Naming.WRONG),
            ("(struct shard).hits", nested, Naming.WRONG),
            ("shards+0x18", nested, Naming.WRONG),
            ("app::store.reads", "store(Store|Base).reads", Naming.EXACT),
            ("(app::Base).reads", "store(Store|Base).reads", Naming.EXACT),
            ("(app::Ring<std::pair<int, int> >).head", "(Ring).head", Naming.EXACT),
            ("(alloc::sync::ArcInner<w::S>).strong", "(ArcInner).strong", Naming.EXACT),
            ("main.stats.closed", "stats(serverStats).closed", Naming.EXACT),
            ("(sync.Mutex).state", "(shard).lock(Mutex).*", Naming.EXACT),
            ("(main.shard).lock", "(shard).lock(Mutex).*", Naming.EXACT),
            ("(main.shard).entries", "(shard).lock(Mutex).*", Naming.WRONG),
        ]:
            with self.subTest(name):
                self.assertEqual(judge_name(name, [path]), expected)

    def test_paths(self) -> None:
        self.assertEqual(TRUTH.paths(0x2028, 4), {"rows[2](row).cells[1]"})
        self.assertEqual(len(TRUTH.paths(0x1000, 16)), 2)
        for outside in (0xffc, 0x1010, 0x2000, 0x200c, 0x2044):
            self.assertEqual(TRUTH.paths(outside, 4), set())

    def test_output_without_a_rate_is_refused(self) -> None:
        with self.assertRaises(ValueError):
            Truth.parse("field 0x1000 8 1 0 counter\n")


class Verdicts(unittest.TestCase):
    def test_found(self) -> None:
        self.assertEqual(result(Sharing.FALSE, [line(SAYS_FALSE)]).found_by, "line")
        self.assertEqual(result(Sharing.FALSE, [site(SAYS_FALSE)]).found_by, "site")
        self.assertEqual(result(Sharing.FALSE, [group(SAYS_FALSE)]).found_by, "group")
        self.assertTrue(passes(result(Sharing.LOCK, [line(SAYS_MIXED)], [line(SAYS_UNKNOWN)])))

    def test_missed(self) -> None:
        for finding in (line(SAYS_UNKNOWN), line(SAYS_FALSE, address=0x5000),
                        site(SAYS_FALSE, ip=0xffffffff81000000), site(SAYS_FALSE, "runtime.lock"),
                        site(SAYS_FALSE, dso="libgomp.so.1")):
            self.assertFalse(passes(result(Sharing.FALSE, [finding])), finding)

    def test_only_a_cheap_workload_may_be_missed(self) -> None:
        self.assertTrue(passes(result(Sharing.FALSE, [], slowdown=1.4)))
        self.assertFalse(passes(result(Sharing.FALSE, [], slowdown=1.5)))
        self.assertFalse(passes(result(Sharing.FALSE, [], slowdown=None)))

    def test_false_alarms(self) -> None:
        for alarm in (line(SAYS_FALSE), line(SAYS_MIXED), site(SAYS_FALSE)):
            self.assertFalse(passes(result(Sharing.FALSE, [line(SAYS_FALSE)], [alarm])))
            self.assertFalse(passes(result(Sharing.HARMLESS, [alarm])))
        self.assertFalse(passes(result(Sharing.TRUE, [line(SAYS_TRUE), site(SAYS_FALSE)])))
        self.assertTrue(passes(result(Sharing.HARMLESS, [])))

    def test_the_wrong_kind_is_no_mere_miss(self) -> None:
        for sharing, verdicts in [
            (Sharing.FALSE, [SAYS_TRUE, SAYS_MIXED]), (Sharing.PARTLY, [SAYS_TRUE]),
            (Sharing.MIXED, [SAYS_TRUE, SAYS_FALSE]), (Sharing.TRUE, [SAYS_FALSE, SAYS_MIXED]),
            (Sharing.LOCK, [SAYS_FALSE]), (Sharing.TURNS, [SAYS_TRUE]),
            (Sharing.HARMLESS, [SAYS_TRUE]), (Sharing.READ, [SAYS_UNKNOWN]),
        ]:
            for verdict in verdicts:
                self.assertFalse(passes(result(sharing, [line(verdict)], slowdown=1)), sharing)
        self.assertFalse(passes(result(Sharing.FALSE, [group(SAYS_TRUE)], slowdown=1)))
        self.assertTrue(passes(result(Sharing.FALSE, [line(SAYS_UNKNOWN)], slowdown=1)))

    def test_true_sharing_is_allowed_only_where_the_cure_leaves_some(self) -> None:
        parts = [line(SAYS_MIXED), site(SAYS_TRUE), site(SAYS_FALSE)]
        self.assertTrue(passes(result(Sharing.MIXED, parts, [line(SAYS_TRUE)])))
        self.assertFalse(passes(result(Sharing.MIXED, [line(SAYS_MIXED), group(SAYS_FALSE)])))
        self.assertTrue(passes(result(Sharing.TURNS, [site(SAYS_TRUE)])))
        self.assertFalse(passes(result(Sharing.TRUE, [line(SAYS_TRUE)], [line(SAYS_TRUE)])))

    def test_no_required_workload_may_be_missed(self) -> None:
        found = result(Sharing.FALSE, [line(SAYS_FALSE)], slowdown=1, required=True)
        missed = result(Sharing.FALSE, [], slowdown=1, required=True)
        self.assertTrue(passes(found))
        self.assertFalse(passes(*[found] * 99, missed))

    def test_thresholds(self) -> None:
        good, missed = result(Sharing.FALSE, [line(SAYS_FALSE)]), result(Sharing.FALSE, [])
        unnamed = result(Sharing.FALSE, [line(SAYS_FALSE, None)])
        wrong = result(Sharing.FALSE, [line(SAYS_FALSE, "counters.requests")])
        self.assertTrue(passes(*[good] * 19, missed))
        self.assertFalse(passes(*[good] * 18, missed))
        self.assertTrue(passes(*[good] * 9, unnamed))
        self.assertFalse(passes(*[good] * 8, unnamed))
        self.assertFalse(passes(*[good] * 99, wrong))
        self.assertTrue(passes(*[good] * 25, whole=True))
        self.assertFalse(passes(*[good] * 24, whole=True))
        self.assertFalse(passes(*[good] * 99, Result(good.case, error="crashed")))

    def test_case_names_are_unique(self) -> None:
        self.assertEqual(len({case.name for case in cases()}), len(cases()))


class RealPrograms(unittest.TestCase):
    def test_stacks_are_told_from_the_runtime(self) -> None:
        on_stack = [line(SAYS_MIXED, address=0x3fc0), site(SAYS_FALSE, "main.descend")]
        others = [line(SAYS_FALSE, address=0x4000), line(SAYS_TRUE, address=0x2000),
                  site(SAYS_FALSE, "runtime.runqput")]
        self.assertEqual(stack_alarms(report(on_stack + others), "stack 0x2000 8192\n"), on_stack)

    def test_memcached_has_shared_locks_and_a_harmless_copy_loop(self) -> None:
        locks = group(SAYS_TRUE, "pthread_mutex_lock")
        item = line(SAYS_MIXED)
        item["accesses"].append(site(SAYS_MIXED, "_copy_from_iter") | {"samples": 5})
        self.assertTrue(check_memcached(report([locks, item]), "")[0])
        for listed in ([group(SAYS_TRUE)], [group(SAYS_UNKNOWN, "pthread_mutex_lock")],
                       [locks, group(SAYS_FALSE, "pthread_mutex_unlock")],
                       [locks, group(SAYS_MIXED, "_copy_from_iter")]):
            self.assertFalse(check_memcached(report(listed), "")[0], listed)

    def test_blind_share(self) -> None:
        samples = {"total": 200, "undecoded": 10, "address_lost": 40, "private": 150}
        self.assertEqual(blind_share({"samples": samples}), 0.25)
