"""Finding the checkout that an agent works in. It may change folders, and even worktrees, in mid-turn."""

from pathlib import Path

from engine.errors import EngineError
from engine.hook.install import hooks_in
from engine.review_hook.trees import WorkingCopy
from engine.review_hook.turns import Records, Turn, turns_of


class Session:
    """One conversation with an agent, which is now in `folder`."""

    def __init__(self, host: str, session_id: str, folder: Path) -> None:
        self.host, self.name, self.folder = host, f"{host} {session_id}", folder.resolve()
        self.checkout = WorkingCopy.around(self.folder)

    def project(self) -> tuple[Path, Records]:
        """The folder to review, which is the one in which the hook is installed, and its records."""
        folders = (self.folder, *self.folder.parents)
        installed = next((each for each in folders if "review hook" in hooks_in(each, self.host)), None)
        checkout = self.checkout
        if checkout is None:
            raise EngineError(f"{self.folder} is not in a git repository.")
        if installed and installed.is_relative_to(checkout.top):
            return installed, Records(checkout)
        # Claude Code makes its worktrees inside the project. Any other repository there is a submodule.
        if installed and not checkout.is_linked_worktree and (outer := WorkingCopy.around(installed)):
            return installed, Records(outer)
        return checkout.top, Records(checkout)

    def records(self) -> Records | None:
        """The records of the current checkout if the agent has a turn there, or else of its latest turn."""
        if self.checkout and (here := Records(self.checkout)).turn_of(self.name):
            return here
        return next((records for records, _ in self.turns()), None)

    def turns(self) -> list[tuple[Records, Turn]]:
        """The agent's turns in all checkouts that still exist, the latest first."""
        found = ((WorkingCopy.around(Path(turn.project)), turn) for turn in turns_of(self.name))
        return [(Records(checkout), turn) for checkout, turn in found if checkout]

    def followed_from(self, records: Records) -> Records:
        """If the agent has gone to another worktree of the same repository, its turn goes on there."""
        here, there = self.checkout, records.trees.checkout
        if not here or here == there or here.shared_git_folder != there.shared_git_folder:
            return records
        if not (earlier := records.turn_of(self.name)):
            return records
        with (moved := Records(here)).locked():
            turn = moved.begin(self.name, here.top / Path(earlier.project).relative_to(there.top))
            turn.prompts, turn.dismissals = earlier.prompts, earlier.dismissals
            turn.times_sent_back = earlier.times_sent_back
            moved.save(turn)
        return moved

    def leave_other_checkouts(self, current: Records) -> list[str]:
        """Forgets the turns in other checkouts, and returns the projects in which they left work."""
        unreviewed = []
        for records, turn in self.turns() if len(turns_of(self.name)) > 1 else ():
            if records.folder != current.folder:
                records.forget(self.name)
                if turn.own_files and not turn.finished:
                    unreviewed.append(turn.project)
        return unreviewed
