"""Seeded logs and entries for the benchmarks."""

import random
import re
import string

WORDS = re.findall(
    r"\w+",
    "tensor shard cache worker buffer gradient optimizer scheduler layer token sample request channel device memory "
    "process thread checkpoint dataset module kernel stream rank server client file model weight metric queue",
)
LAST_WORDS = (
    "Traceback (most recent call last):\n"
    '  File "train.py", line 88, in <module>\n'
    "    loader.start()\n"
    "RuntimeError: can't start new thread\n"
)


def name(rng, size=8):
    return "".join(rng.choices(string.ascii_lowercase, k=size))


def varied_line(rng, step):
    """A line of a healthy job. A third hold random words or names, so that few lines share a shape."""
    clock = f"2025-03-09 {step // 360000 % 24:02}:{step // 6000 % 60:02}:{step // 100 % 60:02},{step % 1000:03}"
    rank, kind = rng.randrange(64), rng.random()
    value = rng.random()
    if kind < 0.30:
        return f"{clock} INFO [rank{rank}] step {step} | loss {value * 4:.4f} | lr 3.0e-04 | {value * 9:.2f} it/s"
    if kind < 0.45:
        bar = f"{step % 100}%|█████▌    | {step % 5000}/5000 [01:{step % 60:02}<02:10,  4.31it/s, loss=1.2]"
        return f"Epoch {step // 5000}:  {bar}"
    if kind < 0.60:
        return f"node{rank}:911:988 [0] NCCL INFO Channel {step % 32:02}/0 : {rank}[1000] -> 1[2000] via P2P/IPC/read"
    if kind < 0.66:
        return f"\x1b[32m{clock}\x1b[0m | \x1b[1mINFO\x1b[0m | eval: accuracy={value:.3f} top5_error={1 - value:.3f}"
    if kind < 0.67:
        return f"{clock} WARNING [rank{rank}] request {rng.getrandbits(32):08x} failed once, retrying in {rank} ms"
    if kind < 0.80:
        return f"{clock} DEBUG loaded /data/{name(rng)}/{name(rng, 12)}.tar ({rng.randrange(10**9)} bytes)"
    return f"{clock} INFO {rng.choice(WORDS)}: {' '.join(rng.choices(WORDS, k=rng.randrange(4, 12)))}"


def error_line(rng, step):
    """Known errors, repeated unknown ones and ones that never repeat."""
    kind = rng.random()
    if kind < 0.45:
        return f"[rank{step % 512}]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate {step % 900}.00 MiB."
    if kind < 0.9:
        return f"ERROR worker {step % 512}: {rng.choice(WORDS)} {step} failed"
    return f"ValueError: no {rng.choice(WORDS)} is called {name(rng)}"


def wordy_line(rng, step):
    """A line of a healthy job. Most hold a word that signatures or error lines hold too."""
    clock = f"2025-03-09 {step // 360000 % 24:02}:{step // 6000 % 60:02}:{step // 100 % 60:02}"
    kind, value = rng.random(), rng.random()
    if kind < 0.4:
        return (
            f"[{clock}] iteration {step:8}/ 9000000 | lm loss: {value * 4:.6E} | loss scale: 1.0 | grad norm: "
            f"{value:.3f} | number of skipped iterations:   0 | number of nan iterations:   0 |"
        )
    if kind < 0.6:
        return (
            f"{clock} [rank{step % 64}] validation: word error rate {value:.3f}, character error rate {value / 3:.3f}"
        )
    if kind < 0.8:
        return f"{clock} shard {step}: {rng.randrange(999)} passed, 0 failed, worker exited with code 0"
    return varied_line(rng, step)


# The shapes of log that cost the most for their size: each makes a line, and has what follows that line.
COSTLY = {
    "errors of equal width": (lambda rng, step: f"ERROR request {rng.getrandbits(64):016x} failed: no such key", "\n"),
    "errors that all differ": (
        lambda rng, step: f"ValueError: no {name(rng)} is called {name(rng, step % 9 + 3)}",
        "\n",
    ),
    "tracebacks": (
        lambda rng, step: LAST_WORDS.replace("start()", f"{name(rng)}()").replace("can't start new thread", name(rng)),
        "",
    ),
    "loss=nan, redrawn": (lambda rng, step: f"Epoch 1: {step % 100}%|██  | {step}/90000 [01:10, loss=nan]", "\r"),
    "exit code 137, redrawn": (lambda rng, step: f"worker {step} ended with exit code 137", "\r"),
    "backslashes": (lambda rng, step: 'Error: \\" ' + "\\" * rng.randrange(2000, 2100) + name(rng), "\n"),
}


def write_log(path, megabytes, line=varied_line, separator="\n"):
    rng, step = random.Random(1), 0
    with path.open("wb") as file:
        # An early finding, so that the rest is also searched for progress.
        file.write(f"WARNING: cannot open shared object file{separator}KeyError: 'caught'{separator}".encode())
        while file.tell() < megabytes * 1e6:
            file.write("".join(line(rng, step + at) + separator for at in range(100)).encode())
            step += 100
        file.write(("\n" + LAST_WORDS).replace("\n", " " if separator == " " else "\n").encode())
    return path


def write_entries(folder, entries, copies, related):
    """Entries whose signatures are as long as the given entries', of random words.

    The words are made up or, if `related`, drawn from those signatures, which share many with the log.
    """
    rng = random.Random(2)
    messages = [[re.findall(r"[A-Za-z]+", message) for message in entry.messages] for entry in entries]
    words = [word if related else name(rng, len(word)) for entry in messages for message in entry for word in message]
    folder.mkdir()
    for number, entry in enumerate(messages * copies):
        texts = (" ".join(rng.choices(words, k=max(4, len(message)))) for message in entry or [[]])
        signatures = ", ".join(f'"{text}"' for text in texts)
        text = f'+++\ntitle = "Failure {number}"\nrole = "cause"\nsignatures = [{signatures}]\n+++\nIt failed.\n'
        (folder / f"made-up-{number}.md").write_text(text)
    return folder


def write_ranks(folder, count):
    """A folder with a log for each rank, all of the same length."""
    folder.mkdir()
    steps = "".join(f"2025-03-09 10:00:{step:02} step {step} | loss 0.5\n" for step in range(10))
    for rank in range(count):
        lost = f"RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.2]:{rank}"
        error = "KeyError: 'label'" if rank == count // 2 else lost
        (folder / f"rank{rank}.log").write_text(steps + LAST_WORDS.rsplit("\n", 2)[0] + f"\n{error}\n")
    return folder
