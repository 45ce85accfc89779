"""NVIDIA's cards, through NVML: which there are, what the driver supports, and who holds their memory."""

import contextlib
import os
import re
from typing import NamedTuple

import psutil

from tracekb._machine.model import Machine, Seen, Trouble, Values, Versions
from tracekb._machine.packages.environment import Environment
from tracekb._machine.ports import process_named
from tracekb._machine.wording import code, listed, step
from tracekb._notes.values import Number, Size

# A desktop or a monitor holds a little of every card. Another process matters from this share of its memory on.
CROWDING = 0.1
MAX_HOLDERS = 3


class Card(NamedTuple):
    """`holders` has the bytes that each process holds, by pid."""

    number: int
    uuid: str
    name: str
    total: int
    free: int
    holders: dict[int, int]


class Driver(NamedTuple):
    """`cuda` is the newest CUDA that it supports, as (12, 4)."""

    version: str
    cuda: tuple[int, int]
    cards: list[Card]


def driver() -> Driver | None:
    """None where no driver answers."""
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return None
    try:
        found = []
        for number in range(pynvml.nvmlDeviceGetCount()):
            # A card that has fallen off the bus answers nothing, and one that is split by MIG not everything.
            with contextlib.suppress(pynvml.NVMLError):
                handle = pynvml.nvmlDeviceGetHandleByIndex(number)
                uuid, name = pynvml.nvmlDeviceGetUUID(handle), pynvml.nvmlDeviceGetName(handle)
                memory = pynvml.nvmlDeviceGetMemoryInfo(handle)
                found.append(Card(number, uuid, name, memory.total, memory.free, {}))
                for process in pynvml.nvmlDeviceGetComputeRunningProcesses(handle):
                    found[-1].holders[process.pid] = process.usedGpuMemory or 0
        cuda = pynvml.nvmlSystemGetCudaDriverVersion()
        return Driver(pynvml.nvmlSystemGetDriverVersion(), (cuda // 1000, cuda % 1000 // 10), found)
    finally:
        pynvml.nvmlShutdown()


def visible(cards: list[Card], setting: str | None) -> list[Card]:
    """The cards as the job numbers them. CUDA reads `CUDA_VISIBLE_DEVICES` up to the first that it does not know."""
    if setting is None:
        return cards
    chosen = []
    for word in map(str.strip, setting.split(",")):
        fitting = [card for card in cards if word == str(card.number) or (word[:4] == "GPU-" and word in card.uuid)]
        if not fitting:
            break
        chosen.append(fitting[0])
    return chosen


def cards(machine: Machine, trouble: Trouble) -> Seen:
    if not {"gpu", "cuda"} & set(trouble.tags) or (found := driver()) is None or not found.cards:
        return
    setting = machine.launch.environment.get("CUDA_VISIBLE_DEVICES")
    usable, supported = visible(found.cards, setting), "{}.{}".format(*found.cuda)
    kinds = [f"{code(card.name)} ({Size(card.total)})" for card in found.cards]
    counted = listed(f"{kinds.count(kind)} × {kind}" for kind in dict.fromkeys(kinds))
    yield f"The machine has {counted}, and driver {found.version} supports CUDA up to {supported}."
    # A slice of a card has a name that NVML's list of whole cards does not hold.
    if setting and "MIG-" in setting:
        return
    if setting is not None:
        yield f"{code(f'CUDA_VISIBLE_DEVICES={setting}')} lets the job see {len(usable)} of them."
    yield Values(gpu_count=len(usable), driver_cuda=Number(supported))
    if usable:
        yield Values(gpu_name=usable[0].name, gpu_memory=Size(min(card.total for card in usable)))
    finds_none = trouble.says(r"No CUDA.capable|no GPU|not compiled with CUDA|driver.*(?:insufficient|too old)")
    if trouble.says("out of memory|busy or unavailable") and usable:
        yield from _crowding(machine, trouble, usable)
    elif finds_none and not usable:
        yield step(
            f"{code(f'CUDA_VISIBLE_DEVICES={setting}')} hides every card, and this machine's are numbered 0 to "
            f"{found.cards[-1].number}. Correct it where it is set; under a scheduler, ask for a GPU."
        )
    elif trouble.says("invalid device ordinal") and usable:
        yield step(
            f"The job sees {len(usable)} of the cards, so the highest device is `cuda:{len(usable) - 1}`. Use no "
            f"higher number, and start at most {len(usable)} of its processes on this machine."
        )
    yield from _build(machine, found, finds_none)


def _crowding(machine: Machine, trouble: Trouble, usable: list[Card]) -> Seen:
    named = re.search(r"\bGPU (\d+)\b", trouble.message)
    card = usable[int(named[1])] if named and int(named[1]) < len(usable) else min(usable, key=lambda card: card.free)
    yield f"GPU {card.number} has {Size(card.free)} free of {Size(card.total)} now."
    others = {pid: held for pid, held in card.holders.items() if not _is_the_jobs(machine, pid)}
    largest = sorted(others, key=others.__getitem__, reverse=True)[:MAX_HOLDERS]
    for pid in largest:
        yield f"{Size(others[pid])} of GPU {card.number} is held by {process_named(pid)}."
    # In a container NVML gives the host's pids, so a notebook cannot tell its own memory from another's.
    is_known = machine.exception is None or os.getpid() in card.holders
    if is_known and sum(others.values()) >= CROWDING * card.total:
        emptiest = max(usable, key=lambda card: card.free)
        is_idle = emptiest.free >= (1 - CROWDING) * emptiest.total and emptiest is not card
        move = f", or use GPU {emptiest.number}, which is free: `CUDA_VISIBLE_DEVICES={emptiest.number}`" * is_idle
        yield step(
            f"{Size(others[largest[0]])} of GPU {card.number}'s {Size(card.total)} is held by "
            f"{process_named(largest[0])}. Stop it if it is yours, or wait for it{move}."
        )


def _is_the_jobs(machine: Machine, pid: int) -> bool:
    """The notebook itself, or a process that is younger than the job and may be a rank that has not ended yet."""
    with contextlib.suppress(psutil.Error):
        return pid == os.getpid() or bool(machine.peaks and psutil.Process(pid).create_time() > machine.peaks.started)
    return False


def _build(machine: Machine, found: Driver, finds_none: bool) -> Seen:
    environment = Environment.of(machine)
    if not environment or not (torch := environment.installed.get("torch")):
        return
    source = (torch.folder / "torch" / "version.py").read_text(encoding="utf-8")
    build = re.search(r"(?m)^cuda\b.*= ['\"](\d+)\.(\d+)", source)
    yield Versions(torch=str(torch.version))
    yield f"{torch} is built {f'for CUDA {build[1]}.{build[2]}' if build else 'without CUDA'}."
    # Within one major release of CUDA, a newer build runs on an older driver.
    if finds_none and (build is None or int(build[1]) > found.cuda[0]):
        fault = f"needs a driver for CUDA {build[1]}" if build else "is built without CUDA"
        yield step(
            f"{torch} {fault}, and driver {found.version} supports CUDA {found.cuda[0]}.{found.cuda[1]}. Install a "
            f"build of torch for CUDA {found.cuda[0]}, with the command from PyTorch's Get Started page."
        )
