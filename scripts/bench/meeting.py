"""Runs the races in another process. A kernel that faults or hangs ends that process, and a new one
goes on without that kernel."""

import argparse
import multiprocessing
import sys
from multiprocessing.connection import Connection

import report
from events import Event, Failed, Finished, Heat, Machine, Stopped, Trying
from libraries import BenchError, read_lineups
from suites import OWN_PEERS, PEERS, SUITES, choose_shapes, shape_name

# Seconds of silence. A peer may have to compile itself; our kernels only run.
OUR_PATIENCE, PATIENCE = 10, 90
LIBRARIES = {*PEERS} - {*OWN_PEERS}


def work(arguments: argparse.Namespace, heats: list[Heat], pipe: Connection) -> None:
    try:
        import race  # only this process needs PyTorch

        for event in race.run(arguments, heats):
            pipe.send(event)
    except Exception as error:
        pipe.send(Stopped(f"{type(error).__name__}: {error}"))


def receive(pipe: Connection, seconds: int) -> Event:
    try:
        return pipe.recv() if pipe.poll(seconds) else Stopped(f"no answer in {seconds} s")
    except EOFError:
        return Stopped("the process died")


class Meeting:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        lineups = read_lineups(arguments.folder, arguments.suites, arguments.contenders)
        self.record = report.Record(lineups)
        self.heats: list[Heat] = []
        self.tables: dict[str, report.Table] = {}
        for name, lineup in lineups.items():
            suite = SUITES[name]
            shapes = choose_shapes(suite, arguments.sizes, arguments.k)
            if any(len(shape) != len(suite.axes.split()) for shape in shapes):
                raise BenchError(f"the sizes of {name} are {' x '.join(suite.axes.split())}")
            peers = [peer for peer in suite.peers if peer in arguments.peers]
            self.heats += [Heat(name, shape, [*peers, *lineup]) for shape in shapes]
            self.tables[name] = report.Table(name, shapes, peers, list(lineup), arguments.states)

    def fail(self, name: str | None, why: str) -> None:
        heat = self.heats[0]
        self.record.failures.append(f"{name or 'all'} on {heat.suite} {shape_name(heat.shape)}: {why}")
        print(f"FAILED {self.record.failures[-1]}", file=sys.stderr, flush=True)

    def finish(self, results: list[report.Result]) -> None:
        heat = self.heats.pop(0)
        self.record.results += results
        print(*self.tables[heat.suite].lines(heat.shape, self.record.results), sep="\n", flush=True)
        self.record.save(self.arguments.out or self.arguments.folder)

    def recover(self, culprit: str | None, why: str) -> None:
        if not self.record.machine:
            raise BenchError(why)
        self.fail(culprit, why)
        if not culprit:
            self.finish([])
            return
        for heat in self.heats:
            if heat.suite == self.heats[0].suite:
                heat.entrants.remove(culprit)

    def follow(self, pipe: Connection) -> None:
        culprit = None
        while self.heats:
            match receive(pipe, OUR_PATIENCE if culprit and culprit not in LIBRARIES else PATIENCE):
                case Machine(parts):
                    self.record.machine = parts
                    print(", ".join(f"{part} {version}" for part, version in parts.items()), flush=True)
                case Trying(name):
                    culprit = name
                case Failed(name, why):
                    self.fail(name, why)
                case Finished(results):
                    culprit = None
                    self.finish(results)
                case Stopped(why):
                    self.recover(culprit, why)
                    return

    def run(self) -> bool:
        states, rounds = " / ".join(self.arguments.states), self.arguments.rounds
        print(f"TFLOP/s and ratios, {states}, median of {rounds} rounds.", flush=True)
        while self.heats:
            ours, theirs = multiprocessing.Pipe(duplex=False)
            process = multiprocessing.Process(target=work, args=(self.arguments, self.heats, theirs))
            process.start()
            theirs.close()
            try:
                self.follow(ours)
            finally:
                process.kill()
                process.join()
        return not self.record.failures
