"""Switches off each condition of the process model in turn, and lists those that no test needs.

    python tests/mutants.py                     all of `_processes` and `_ranking`
    python tests/mutants.py endings noise       only these modules

A mutant drops one operand of an `and` or an `or`, never enters one `if`, drops one filter of a comprehension, or always
takes one side of a conditional expression. All are compiled into the modules at once, behind a switch. A first run of
the tests shows in which of them a mutant would change a condition's value, and only those are run for it.
"""

import ast
import gc
import os
import signal
import sys
from collections import Counter, defaultdict
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from time import process_time

import pytest
from _pytest.runner import runtestprotocol

PACKAGES = ("_processes", "_ranking")
FOLDERS = ("processes", "ranking", "tracebacks", "steps", "notes", "logs")
TESTS = [str(Path(__file__).parent / "kb" / folder) for folder in FOLDERS]
# A mutant that takes this long is in an endless loop.
SECONDS = 120


class Switch(ast.NodeTransformer):
    """Rewrites each condition as `forced if switch.active == 7 else switch.watch(7, forced, condition)`."""

    def __init__(self):
        self.mutants, self.reached, self.active = [], set(), None

    def watch(self, mutant, forced, value):
        if bool(value) != forced:
            self.reached.add(mutant)
        return value

    def switched(self, condition, *changes):
        place, text, original = f"{self.module}:{condition.lineno}", ast.unparse(condition), condition
        condition = self.visit(condition)
        for forced in (forced for forced in changes if not is_covered(original, forced)):
            number = len(self.mutants)
            self.mutants.append(f"{place} {'always' if forced else 'never'}: {text}")
            switched = ast.parse(f"{forced} if switch.active == {number} else switch.watch({number}, {forced})")
            switched.body[0].value.orelse.args.append(condition)
            condition = switched.body[0].value
        return condition

    def visit_BoolOp(self, node):
        return ast.BoolOp(node.op, [self.switched(one, isinstance(node.op, ast.And)) for one in node.values])

    def visit_If(self, node):
        return ast.If(self.switched(node.test, False), [*map(self.visit, node.body)], [*map(self.visit, node.orelse)])

    def visit_IfExp(self, node):
        return ast.IfExp(self.switched(node.test, False, True), self.visit(node.body), self.visit(node.orelse))

    def visit_comprehension(self, node):
        return ast.comprehension(node.target, self.visit(node.iter), [self.switched(one, True) for one in node.ifs], 0)

    def install(self, names):
        """Must be called before tracekb is imported."""
        root = Path(find_spec("tracekb").origin).parent
        paths = [path for package in PACKAGES for path in (root / package).glob("*.py")]
        chosen, plain = {str(path) for path in paths if path.stem in names or not names}, SourceFileLoader.exec_module

        def exec_module(loader, module):
            if loader.path not in chosen:
                return plain(loader, module)
            self.module, module.switch = Path(loader.path).stem, self
            tree = ast.fix_missing_locations(self.visit(ast.parse(Path(loader.path).read_text())))
            return exec(compile(tree, loader.path, "exec"), vars(module))

        SourceFileLoader.exec_module = exec_module

    def pytest_runtestloop(self, session):
        tests, seconds, kills, survivors = defaultdict(list), {}, Counter(), []
        for item in session.items:
            self.reached, start = set(), process_time()
            assert passes(item), f"{item.nodeid} fails without a mutant"
            seconds[item] = process_time() - start
            for mutant in self.reached:
                tests[mutant].append(item)
        gc.freeze()
        for mutant, name in enumerate(self.mutants):
            items = sorted(tests[mutant], key=lambda item: seconds[item] / (1 + kills[item]))
            if killer := self.killer_of(mutant, items):
                kills[killer] += 1
            else:
                survivors.append(name)
                print(name, flush=True)
        print(f"{len(self.mutants)} mutants, {kills.total()} killed, {len(survivors)} survived")
        return True

    def killer_of(self, mutant, items):
        """The first test that fails. The child writes a byte before each test, so a crash names its test too."""
        reader, writer = os.pipe()
        if not (child := os.fork()):
            self.active = mutant
            signal.alarm(SECONDS)
            os._exit(not all(os.write(writer, b".") and passes(item) for item in items))
        os.close(writer)
        with os.fdopen(reader, "rb") as started:
            count = len(started.read())
        return items[count - 1] if os.waitpid(child, 0)[1] else None


def is_covered(condition, forced):
    """A constant is a default and no condition. To force all of `a and b` adds nothing to forcing each."""
    if isinstance(condition, ast.BoolOp):
        return isinstance(condition.op, ast.And) == forced
    return isinstance(condition, ast.Constant | ast.Dict)


def passes(item):
    """With the session as the next item, its fixtures stay set up."""
    return not any(report.failed for report in runtestprotocol(item, log=False, nextitem=item.session))


if __name__ == "__main__":
    switch = Switch()
    switch.install(sys.argv[1:])
    options = ["-qs", "--tb=no", "--assert=plain", "-m", "not slow and not hypothesis"]
    sys.exit(pytest.main([*options, *TESTS], plugins=[switch]))
