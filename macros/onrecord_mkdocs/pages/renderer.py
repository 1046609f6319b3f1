"""Whether the chart renderer can start. Where it cannot, it ends the whole process, so it is tried apart."""

import functools
import subprocess
import sys

_TRIAL = "import vl_convert; vl_convert.vegalite_to_svg({'mark': 'point'})"


def require_renderer() -> None:
    """Raises ValueError, as the renderer does for a chart that it cannot draw."""
    if limit := _limit_in_the_way():
        raise ValueError(
            f"this shell limits virtual memory to {limit / 2**30:.1f} GB, and the renderer reserves far more "
            "than it uses. Build after `ulimit -v unlimited`, or on a machine with no such limit."
        )


@functools.cache
def _limit_in_the_way() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit == resource.RLIM_INFINITY:
        return None
    return limit if subprocess.run([sys.executable, "-c", _TRIAL], capture_output=True).returncode else None
