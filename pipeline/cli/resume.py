import pipeline
from pipeline.cli.options import AllowNewEndpoint, ConfigDir, Out, Overrides, Trust, finish, with_flags


def command(
    out: Out,
    overrides: Overrides = None,
    config_dir: ConfigDir = None,
    allow_new_endpoint: AllowNewEndpoint = False,
    trust: Trust = False,
) -> None:
    """Continue a results folder from its manifest, for example with a higher budget.usd.

    This is what a sweep does after each kind of fault:

    - Ctrl-C, SIGTERM or SIGHUP: Calls in flight finish, and no new one starts. A second signal stops at
      once.
    - `matchrep` is killed, Ray dies or the disk fills: Nothing more is sent, and you can resume.
    - A worker process or machine dies: Its runs continue elsewhere. A run fails only if it kills three
      workers without progress.
    - Your code hangs for `cluster.stall_s`: The run fails, naming the line. Code that Python cannot
      interrupt ends its worker after twice that time.
    - Your environment raises an error or calls `sys.exit`: The run fails, with the traceback in
      `runs.error`. If the first six runs and the whole first repetition fail alike, the sweep stops.
    - A Parquet file of runs is damaged: `status` reports it, and `resume` rebuilds it.
    - The provider fails: The call is retried, or the sweep stops.
    - You start a second sweep on the folder: It is refused while the first is alive.

    The folder remembers each model's price, a judge's included. If you change the endpoint and
    matchrep would count a lower price there, it stops before any call and asks for `model.price.input` and
    `model.price.output`.
    """
    finish(pipeline.resume(out, with_flags(overrides, allow_new_endpoint), config_dir, trust=trust))
