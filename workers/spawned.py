"""A worker that starts as a program of its own, where forking is not safe."""

import json

from workers import supervisor
from workers.pool import Pool


def main(arguments: list[str]) -> None:
    pool, name, predecessor = arguments
    supervisor.start_logging()
    supervisor.be_worker(supervisor.load_and_work, Pool(*json.loads(pool)), name, predecessor)
