"""The rules that join tasks, results, teams and genes: what follows from each move of a member."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from pipeline.core import ToolError, World, clip
from pipeline.envs.swarm.collective.attempts import Attempts, TaskAttempt
from pipeline.envs.swarm.collective.evidence import Evidence, Result, Verification, Work
from pipeline.envs.swarm.collective.experience import Experience
from pipeline.envs.swarm.collective.folders import Folders
from pipeline.envs.swarm.collective.issues import Issue, find_issues, subject
from pipeline.envs.swarm.collective.ledger import Draft, Ledger, Task
from pipeline.envs.swarm.collective.records import Records
from pipeline.envs.swarm.collective.reviews import Point, Reviews
from pipeline.envs.swarm.collective.stopping import Reason, Stopping
from pipeline.envs.swarm.collective.teams import Teams
from pipeline.envs.swarm.exam import LOW_SHARE, Exam, preview
from pipeline.envs.swarm.settings import SwarmSettings

GOAL_PREVIEW = 200
FILES_LISTED = 60
MAX_FAULTS = 2_000
MAX_PARTS = 24
MAX_PLANS = 3
MAX_RESULTS_PER_TASK = 60
ROLES = {
    "execute": "agent",
    "verify": "verifier",
    "review": "verifier",
    "aggregate": "coordinator",
    "plan": "coordinator",
}

Ending = Literal["done", "stopped", "cancelled"]


class Board:
    def __init__(self, world: World, settings: SwarmSettings, exam: Exam) -> None:
        self.world, self.settings, self.exam = world, settings, exam
        self.ledger = Ledger(world, settings.claim_seconds)
        self.evidence = Evidence(world, exam.same)
        self.records = Records()
        self.teams = Teams(world, self.records, settings.team_size, settings.tenure_seconds)
        self.experience = Experience(world, settings)
        self.stopping = Stopping(world, settings, exam)
        self.folders = Folders(world, settings.project) if settings.project else None
        self.command = settings.project.check if settings.project else None
        self.checks = settings.arm == "swarm" and not self.command
        self.may_review = self.checks and not settings.keyed
        self.reviews = Reviews()
        self.unfinished: dict[str, Task] = {}
        self._raised: defaultdict[Task, set[Issue]] = defaultdict(set)
        self._attempts = Attempts(self.evidence, exam)
        self._comparing: dict[Task, TaskAttempt] = {}

    def begin(self) -> None:
        self.stopping.begin()
        for question in self.exam.questions.values():
            goal = preview(question.text, GOAL_PREVIEW)
            self.unfinished[question.id] = self.ledger.add_question(question.id, goal)

    def open_tasks(self) -> Iterator[Task]:
        """Checks come first, unless the allowance would run out at this pace: any answer beats none."""
        begun = len(self.exam.questions) - self.ledger.untouched
        overrun = self.exam.spent * len(self.exam.questions) > LOW_SHARE * self.exam.allowance * begun
        return self.ledger.open_tasks(checks_last=overrun)

    def category(self, task: Task) -> str:
        return self.exam.problem(task.nearest_problem).category

    def issues(self, task: Task) -> list[Issue]:
        return find_issues(task, self.evidence, self.exam)

    def role_for(self, task: Task) -> str:
        return ROLES[task.kind] if self.settings.separate_roles else "agent"

    def claim(self, member: str, task: Task) -> Task:
        """The task that the member then holds: with several routes, the first of them."""
        self.ledger.claim(member, task)
        if self.settings.route_count > 1 and task.parent is None and not task.children:
            return self.fork(member, task, [""] * self.settings.route_count)
        for other in task.subject.children if task.route else ():
            if other is not task:
                other.barred.add(member)
        return task

    def fork(self, member: str, task: Task, methods: Sequence[str]) -> Task:
        """Open a route for each method. The member goes on with the first."""
        if task.claimant != member or task.kind != "execute" or any(t.route for t in task.lineage()):
            raise ToolError(
                "Routes are for an execute task that you hold, and that is not itself on a route."
            )
        routes = self.ledger.fork(task, len(methods))
        for number, (route, method) in enumerate(zip(routes, methods, strict=True), start=1):
            route.notes.append(
                self.world.prompt("route", number=number, routes=len(routes), method=method).strip()
            )
        routes[0].memo = task.memo
        return self.claim(member, routes[0])

    def briefing(self, task: Task) -> dict[str, object]:
        """What only its claimant is told."""
        shown: dict[str, object] = {"attempt": 1 + sum(t.attempt for t in task.lineage()), "memo": task.memo}
        shown["standards"] = self.reviews.standards(task.subject)
        if self.folders:
            names = sorted(self.folders.of(task))
            shown |= {"files": names[:FILES_LISTED], "more_files": len(names[FILES_LISTED:]) or None}
            shown |= {"check": self.command, "protected": [*self.folders.project.protected[:FILES_LISTED]]}
        return shown

    def hides(self, member: str, task: Task) -> bool:
        """Whether the task holds another's answer to what the member has to try for itself."""
        held = self.ledger.claims.get(member)
        for own in (above for above in held.lineage() if above.blind) if held else ():
            rivals = (other for other in task.lineage() if other.blind and other is not own)
            if task is own.parent or any(other.parent is own.parent for other in rivals):
                return True
        return False

    def owes(self, member: str, task: Task) -> bool:
        """It holds the task, or was the last to, and nobody has taken over."""
        return task.claimant == member or (task.status == "open" and task.claimants[-1:] == [member])

    def may_plan(self, member: str, task: Task) -> bool:
        """Its claimant, whoever holds a plan task under it, and its team's leader may change its parts."""
        held = self.ledger.claims.get(member)
        planning = held is not None and held.kind == "plan" and held.parent is task
        return held is task or planning or self.teams.leads(member, task)

    def split(self, member: str, task: Task, drafts: Sequence[Draft], note: str = "") -> list[Task]:
        if not self.may_plan(member, task):
            raise ToolError(f"Claim {task.id} first. Only its claimant, planner or leader may split it.")
        if task.kind == "plan" or task.is_check:
            raise ToolError(f"A {task.kind} task is not split. A planner adds parts to the task above it.")
        if task.status not in ("open", "waiting") and task.claimant != member:
            raise ToolError(f"{task.id} is {task.status}, so its plan cannot change now.")
        if self.exam.low or len(task.children) + len(drafts) > MAX_PARTS:
            limit = "The allowance is nearly spent" if self.exam.low else f"{task.id} has too many parts"
            raise ToolError(f"{limit}. Finish with what there is.")
        above = {subject(other.goal, other.problem) for other in task.lineage()}
        if any(subject(draft.goal, draft.problem) in above for draft in drafts):
            raise ToolError("Refused: a part that repeats the task, or one above it, would be a cycle.")
        known = {subject(other.goal, other.problem) for other in task.root.family()}
        parts = self.ledger.split(task, drafts)
        task.advisers.add(member)
        task.notes += [f"{member}: {note}"] if note else []
        if any(subject(draft.goal, draft.problem) not in known for draft in drafts):
            self.stopping.progress()
        self._raise_issues(task)
        return parts

    def cancel(self, task: Task, reason: str) -> None:
        self._settle(task, "cancelled", reason)

    def report(self, member: str, task: Task, work: Work, parents: Iterable[Result]) -> Result:
        """Keep a result. It is an attempt if the task is the member's own, and only evidence if not."""
        if task.kind == "review":
            raise ToolError("A review ends with review_work.")
        if task.kind == "plan":
            return self._report_plan(member, task, work, parents)
        if not (task.blind or self.owes(member, task)):
            return self._report_evidence(member, task, work, parents)
        attempt = self._attempt(member, task, work, parents)
        by_agreement = self.checks and not self.reviews.decide(task.subject)
        if by_agreement and self._attempts.in_doubt(attempt) and task.claimant == member:
            self._comparing[task] = attempt
        else:
            self._close(task, attempt.result)
        return attempt.result

    def report_tested(
        self,
        member: str,
        task: Task,
        work: Work,
        parents: Iterable[Result],
        test: Verification,
    ) -> None:
        """A result that fails the user's check is kept, and its author goes on."""
        attempt = self._attempt(member, task, work, parents)
        self._attempts.withdraw(attempt)
        self.evidence.judge(attempt.result, test)
        self._score(attempt, test.passed)
        if test.passed:
            self._settle(task.subject, "done", "verified", attempt.result)

    def report_alone(self, member: str, task: Task, work: Work) -> None:
        if task.parent or task.children:
            raise ToolError("Only a whole problem that has no parts or routes can go unchecked.")
        self._settle(task, "done", "unchecked", self._attempt(member, task, work, ()).result)

    def to_compare(self, member: str) -> list[Result]:
        """The earlier answers that only a reader can tell from the one to which the member has committed."""
        held = self.ledger.claims.get(member)
        return self._attempts.in_doubt(self._comparing[held]) if held and held in self._comparing else []

    def compare(self, member: str, same_as: str, reason: str) -> None:
        if not (offered := [result.id for result in self.to_compare(member)]):
            raise ToolError("There is nothing to compare. Report your own answer first.")
        attempt = self._comparing[self.ledger.claims[member]]
        if attempt.result.time == self.world.now:
            raise ToolError("Read the other answers first, and compare them in your next reply.")
        if same_as and same_as not in offered:
            raise ToolError(f"Name one of {', '.join(offered)}, or none.")
        self.world.emit(member, "compared", result=attempt.result.id, same_as=same_as or None, reason=reason)
        if same_as:
            attempt.camp = same_as
            self.evidence.reworded.add(attempt.result.id)
        del self._comparing[attempt.task]
        self._close(attempt.task, attempt.result)

    def review(self, member: str, points: Sequence[Point]) -> Task:
        """A draft that fails goes back to its task, for whoever claims that next. Returns the review."""
        held = self.ledger.claims.get(member)
        if held is None or held.kind != "review":
            raise ToolError("You hold no review task.")
        draft = self.reviews.draft_of(held)
        verdict = self.reviews.verdict(held, member, points)
        self.world.emit(member, "review", result=draft.result.id, points=[one.model_dump() for one in points])
        self.evidence.judge(draft.result, verdict)
        self._score(draft, verdict.passed)
        self.stopping.progress()
        if not verdict.passed:
            faults = clip(verdict.reason, MAX_FAULTS)
            held.subject.notes.append(self.world.prompt("rejected", result=draft.result.id, faults=faults))
        self._settle(held, "done", "reviewed")
        return held

    def abandon(self, task: Task, member: str, why: str) -> None:
        """A claim ended with nothing new. The task goes to someone else, unless that happened too often."""
        reason: Reason = "repeating_direction" if why == "repeating_direction" else "no_new_evidence"
        if self._comparing.pop(task, None):
            task.barred.add(member)
        self.experience.forget(member, task)
        if self.stopping.setback(task):
            self.stop(task, reason)
            return
        if reason == "repeating_direction":
            task.barred.add(member)
            self.stopping.record(reason, "change_course", task)
            if (note := self.world.prompt("change_course")) not in task.notes:
                task.notes.append(note)
        self.ledger.reopen(task, why)

    def drop_member(self, member: str) -> None:
        if task := self.ledger.claims.get(member):
            self.abandon(task, member, "member_lost")
        for team in self.teams.of(member):
            self.teams.leave(member, team)

    def expire(self) -> None:
        for task in self.ledger.expired():
            if task.claimant:
                self.abandon(task, task.claimant, "claim_expired")
        self.teams.end_terms()

    def stop(self, task: Task, reason: Reason) -> None:
        """End a task unverified. A check that nobody can finish ends the task that it was for."""
        stopped = task.subject if task.is_check else task
        self.stopping.record(reason, "stop", stopped)
        self._settle(stopped, "stopped", reason)

    def _report_plan(self, member: str, task: Task, work: Work, parents: Iterable[Result]) -> Result:
        if not self.owes(member, task):
            raise ToolError(f"Claim {task.id} first.")
        result = self._keep(task, member, work, parents)
        self.stopping.progress()
        self._settle(task, "done", "planned", result)
        return result

    def _report_evidence(self, member: str, task: Task, work: Work, parents: Iterable[Result]) -> Result:
        if not task.claimants:
            raise ToolError(f"Claim {task.id} first.")
        if len(self.evidence.on(task.id)) >= MAX_RESULTS_PER_TASK:
            raise ToolError(f"{task.id} has all the results that it can take.")
        known = {origin for other in self.evidence.agreeing(task.id, work.answer) for origin in other.origins}
        result = self._keep(task, member, work, parents)
        if not result.origins <= known:
            self.stopping.progress()
        if task.parent:
            self._raise_issues(task.parent)
        return result

    def _attempt(self, member: str, task: Task, work: Work, parents: Iterable[Result]) -> TaskAttempt:
        if task in self._comparing:
            raise ToolError("You have committed to your answer. Call compare_answers.")
        if not self.owes(member, task):
            raise ToolError(f"Claim {task.id} first.")
        sources = list(parents)
        result = self._keep(task.subject, member, work, sources)
        if self.folders:
            self.folders.snapshot(task, result.id)
        if not self.evidence.rejections(task.subject.id, work.answer):
            self.stopping.progress()
        attempt = self._attempts.add(task, result, sources)
        if work.form != "value":
            self.reviews.add(attempt, work.standards)
        return attempt

    def _keep(self, task: Task, member: str, work: Work, parents: Iterable[Result]) -> Result:
        result = self.evidence.add(task.id, member, work, parents)
        if task.id in self.exam.questions:
            self.exam.record(member, task.id, work.answer)
            if task.status == "stopped":
                self._deliver(task)
        if rivals := self.evidence.rivals(result):
            self.world.emit(member, "conflict", task=task.id, results=[*(r.id for r in rivals), result.id])
        return result

    def _close(self, task: Task, result: Result) -> None:
        if task.blind:
            self._settle(task, "done", "answered", result)
        else:
            self.ledger.submit(task, result.id)
            self._weigh(task)

    def _weigh(self, task: Task) -> None:
        """Every attempt at the task has ended: settle it, or call for one more."""
        attempts = self._attempts.on(task)
        if not attempts:
            self.stop(task, "no_new_evidence")
        elif not self.checks:
            self._settle(task, "done", "unchecked", self.evidence.best(task.id))
        elif self.reviews.decide(task):
            self._weigh_drafts(task)
        elif leading := self._attempts.leading(task):
            self._verify(task, *leading)
        elif sum(child.kind == "verify" for child in task.children) >= self.settings.attempts:
            self.stop(task, "failed_verification")
        else:
            # Nobody may check who had a hand in an answer, or whose plan or note its author was shown.
            involved = [task, *(child for child in task.children if child.blind)]
            barred = {name for other in involved for name in (*other.advisers, *other.claimants)}
            barred |= {name for attempt in attempts for name in attempt.result.contributors}
            check = self.ledger.add_duty(task, "verify", f"Solve {task.id} again, on your own.", barred)
            check.attempt = len(attempts)

    def _weigh_drafts(self, task: Task) -> None:
        """Two members who reach one conclusion may both argue badly, so a draft passes only by being read."""
        best = self.evidence.best(task.id)
        if best and self.evidence.standing(best) == "verified":
            self._settle(task, "done", "verified", best)
        elif sum(child.kind == "review" for child in task.children) >= self.settings.attempts:
            self.stop(task, "failed_verification")
        elif draft := self.reviews.next_draft(task):
            barred = {*task.advisers, *draft.task.advisers, *draft.task.claimants, *draft.result.contributors}
            review = self.ledger.add_duty(task, "review", f"Review {draft.result.id}.", barred)
            self.reviews.assign(review, draft)
            if self.folders:
                self.folders.begin_with(review, draft.result.id)
        else:
            self.ledger.reopen(task, "rejected")

    def _verify(self, task: Task, camp: str, agreeing: Sequence[Result]) -> None:
        first, last = agreeing[0], agreeing[-1]
        reason = f"Reached {last.answer} without seeing it. {last.evidence}"
        self.evidence.judge(first, Verification(last.author, True, reason, "agreement"))
        for attempt in self._attempts.on(task):
            if attempt.camp != camp:
                against = f"It disagrees with {', '.join(result.id for result in agreeing)}."
                self.evidence.judge(attempt.result, Verification(last.author, False, against, "agreement"))
            self._score(attempt, attempt.camp == camp)
        self._settle(task, "done", "verified", first)

    def _score(self, attempt: TaskAttempt, passed: bool) -> None:
        self.records.add(attempt.result.author, self.category(attempt.task), passed)
        self.experience.conclude(attempt.task, attempt.result, passed)

    def _settle(self, task: Task, status: Ending, reason: str, result: Result | None = None) -> None:
        if self.folders and task.parent and task in task.parent.parts and (result or status == "stopped"):
            best = result or self.evidence.best(task.id)
            self.folders.merge(task, task.parent, best.id if best else None)
            if not result:
                task.parent.notes.append(
                    f"{task.id} was stopped. Its changes to the files are here, unchecked."
                )
        for below in reversed([*task.family()]):
            if below.live:
                kept = result if below is task and result else self.evidence.best(below.id)
                ending = status if below is task else "cancelled"
                self.ledger.settle(below, ending, kept.id if kept else None, reason)
                self.teams.dissolve(below, f"task_{below.status}")
        if task.parent:
            self._raise_issues(task.parent)
            self.ledger.refresh(task.parent)
        else:
            del self.unfinished[task.id]
            self._deliver(task)
        if task.subject is not task and not any(child.live for child in task.subject.children):
            self._weigh(task.subject)

    def _deliver(self, task: Task) -> None:
        """The answer is read from the result's record: no model copies it."""
        if result := self.evidence.best(task.id):
            verified = self.evidence.standing(result) == "verified"
            self.exam.deliver(result.author, task.id, result.answer, result.id, verified)

    def _raise_issues(self, task: Task) -> None:
        """Announce new issues among a task's parts, and call for a planner if they need one."""
        new = [issue for issue in self.issues(task) if issue not in self._raised[task]] if task.live else []
        self._raised[task].update(new)
        for issue in new:
            self.world.emit(
                None, "issue", task=task.id, type=issue.type, about=issue.about, detail=issue.detail
            )
        plans = [child for child in task.children if child.kind == "plan"]
        room = len(plans) < MAX_PLANS and not any(plan.live for plan in plans) and not self.exam.low
        if room and task.status in ("waiting", "open") and any(issue.needs_plan for issue in new):
            self.ledger.add_duty(task, "plan", f"Revise the plan of {task.id}.", set())
