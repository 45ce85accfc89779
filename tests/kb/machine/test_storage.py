"""Real volumes that fill up: each is a tmpfs in a mount namespace of the test's own."""

import json
import subprocess
import sys

import pytest

from command import COMMAND

UNSHARE = ["unshare", "--map-root-user", "--mount"]
can_mount = sys.platform == "linux" and not subprocess.run([*UNSHARE, "true"], capture_output=True).returncode
needs_namespaces = pytest.mark.skipif(not can_mount, reason="this system allows no mount namespace")


@pytest.fixture
def on_volume(write, tmp_path):
    def on_volume(folder, options, source):
        write("job.py", source)
        script = (
            f"mkdir -p {folder} && mount -t tmpfs -o {options} tmpfs {folder} && "
            f"{sys.executable} job.py 2>&1 | cat > job.log; {COMMAND} match --here --json job.log"
        )
        return json.loads(subprocess.run([*UNSHARE, "sh", "-c", script], cwd=tmp_path, capture_output=True).stdout)

    return on_volume


@needs_namespaces
def test_the_full_volume_is_found_though_the_error_names_no_path(on_volume, tmp_path):
    found = on_volume("out", "size=1m", "open('out/a.bin', 'wb').write(bytes(2**21))")
    assert found["facts"][0].startswith(f"The volume of `{tmp_path / 'out'}` has 0 bytes free of 1.0 MiB")
    assert found["step"]["text"].startswith(f"The volume of `{tmp_path / 'out'}` (1.0 MiB) ran full.")


@needs_namespaces
def test_inodes_are_told_from_space(on_volume):
    found = on_volume("out", "size=9m,nr_inodes=30", "for name in range(99): open(f'out/{name}', 'w')")
    assert "has space but no inodes left" in found["step"]["text"]


@needs_namespaces
def test_a_small_shared_memory_is_measured(on_volume):
    error = "RuntimeError('unable to write to file </torch_12_345>: No space left on device (28)')"
    found = on_volume("/dev/shm", "size=2m", f"open('/dev/shm/a', 'wb').write(bytes(2**21))\nraise {error}")
    assert found["facts"] == ["`/dev/shm` has 0 bytes free of 2.0 MiB."] and "--shm-size" in found["step"]["text"]


def test_a_volume_with_room_gives_a_fact_and_no_step(seen):
    found = seen("OSError: [Errno 122] Disk quota exceeded: 'out/a.bin'")
    assert " free of " in found.facts[0] and found.step.basis != "machine"
