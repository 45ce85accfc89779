"""How often the step names the right release, for changes that are found by really importing two releases.

    python tests/benchmarks/api_changes.py [SEED]

Needs uv. The tables play no part in the draw: each pair is installed, and what one has and the other lacks is listed.
"""

import json
import random
import re
import subprocess
import sys

import tracekb
from tracekb._releases.history import library
from tracekb._releases.libraries import PACKAGES

CHANGES = 200
# Neighbours in the tables, so the right answer is the second of each pair.
PAIRS = [
    ("numpy", "1.26.4", "2.0.0"),
    ("scipy", "1.13.0", "1.14.0"),
    ("pandas", "1.5.0", "2.0.0"),
    ("scikit-learn", "1.5.2", "1.6.0"),
    ("matplotlib", "3.8.0", "3.9.0"),
    ("pillow", "9.5.0", "10.0.0"),
    ("pydantic", "2.9.2", "2.10.0"),
    ("gymnasium", "0.29.1", "1.0.0"),
    ("datasets", "2.21.0", "3.0.0"),
    ("jax", "0.5.3", "0.6.0"),
]
# Prints each public module's names, with the parameters of each function and of each class's methods.
PROBE = """
import importlib, inspect, json, pkgutil, re, sys, warnings
warnings.simplefilter("ignore")
top, found, earlier = sys.argv[1], {}, json.load(sys.stdin)

def parameters(function):
    if inspect.isfunction(function) and hasattr(function, "__signature__"):
        return None  # That is written for the docs, and need not be what the function takes.
    if inspect.isfunction(function) and inspect.isfunction(inspect.unwrap(function)):
        listed = inspect.signature(function).parameters.values()
        return ["**" if one.kind == one.VAR_KEYWORD else one.name for one in listed if one.kind != one.VAR_POSITIONAL]

def walk(name):
    try:
        module = importlib.import_module(name)
    except BaseException:
        return
    names = found[name] = {}
    # A deprecated name may still work, although `dir` leaves it out.
    for key in {*dir(module), *(key for key in earlier.get(name, ()) if hasattr(module, key))}:
        value = getattr(module, key, None) if key[0] != "_" else None
        is_own = (inspect.isclass(value) or callable(value)) and str(getattr(value, "__module__", "")).startswith(top)
        names[key] = None
        if is_own and inspect.isclass(value):
            members = [one for one in dir(value) if one[0] != "_" or one == "__init__"]
            names[key] = {one: parameters(inspect.getattr_static(value, one, None)) for one in members}
        elif is_own:
            names[key] = {"": parameters(value)}
    for child in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if name.count(".") < 2 and not re.match("_|test|conftest|setup|f2py|distutils|backends", child.name):
            walk(f"{name}.{child.name}")
            names.setdefault(child.name, None)

walk(top)
print("\\n" + json.dumps(found))
"""


def surface(distribution, version, day, earlier):
    command = ["uv", "run", "--quiet", "--no-project", "--python", "3.11", "--exclude-newer", f"{day}T23:59:59Z"]
    command += ["--with", f"{distribution}=={version}", "python", "-I", "-c", PROBE, PACKAGES[distribution]]
    done = subprocess.run(command, input=json.dumps(earlier), capture_output=True, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def errors(having, lacking):
    """What code that works with the one release is told by the other."""
    for module in having.keys() & lacking.keys():
        for name, members in having[module].items():
            if members and name not in lacking[module]:
                yield f"ImportError: cannot import name '{name}' from '{module}'"
            elif members and (others := lacking[module][name]):
                for member, taken in members.items():
                    if member and member not in others and "" not in others:
                        yield f"AttributeError: '{name}' object has no attribute '{member}'"
                    elif taken and (other := others.get(member)) and "**" not in other:
                        function = f"{name}.{member}".rstrip(".")
                        for keyword in set(taken) - {*other, "**", "self"}:
                            yield f"TypeError: {function}() got an unexpected keyword argument '{keyword}'"


def main(seed):
    base, draw = tracekb.load(), random.Random(seed)
    right = total = 0
    for distribution, old, new in PAIRS:
        release = library(distribution).last(library(distribution).at(new))
        before = surface(distribution, old, release.date, {})
        after = surface(distribution, new, release.date, before)
        cases = sorted(
            [(error, new) for error in set(errors(before, after))]
            + [(error, old) for error in set(errors(after, before))]
        )
        for error, installed in draw.sample(cases, min(len(cases), CHANGES // len(PAIRS))):
            step = base.match(f"{distribution}=={installed}\n{error}").step
            is_right = step.basis == "releases" and re.search(rf"\b{re.escape(release.name)}(?!\.?\d)", step.text)
            right, total = right + bool(is_right), total + 1
            if not is_right:
                print(f"{distribution} {installed}: {error}\n    {step.basis}: {step.text}")
    print(f"{right} of {total} name the right release")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
