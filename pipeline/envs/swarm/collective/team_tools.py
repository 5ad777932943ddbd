"""A member's tools for teams and messages. Their docstrings are what models read."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from pipeline.core import ToolError, ToolFunction, to_json
from pipeline.envs.swarm.collective import briefs
from pipeline.envs.swarm.collective.board import Board
from pipeline.envs.swarm.collective.members import INBOX, MESSAGES_PER_CLAIM, MemberState, PeerMessage
from pipeline.envs.swarm.exam import Id


class TeamTools:
    def __init__(self, board: Board, members: Mapping[str, MemberState]) -> None:
        self._board, self._teams, self._members = board, board.teams, members

    def all(self) -> list[ToolFunction]:
        return [
            self.send_message,
            self.read_member,
            self.form_team,
            self.join_team,
            self.leave_team,
            self.replace_leader,
        ]

    def send_message(self, agent: str, to: Id, text: Annotated[str, Field(min_length=1)]) -> str:
        """Send a short message to a member, or to a team that you are in. Refer to results by their ID. A
        resting member may read it only with its next task, so do not wait for a reply.
        """
        member, limit = self._members[agent], self._board.settings.message_characters
        if len(text) > limit:
            raise ToolError(f"A message has at most {limit} characters. Put detail in a result, and name it.")
        if member.sent >= MESSAGES_PER_CLAIM:
            raise ToolError(f"You may send {MESSAGES_PER_CLAIM} messages per task, and have sent them.")
        team = next((team for team in self._teams.of(agent) if team.id == to.upper()), None)
        names = [name for name in (team.members if team else [self._member(to).name]) if name != agent]
        reached = [name for name in names if len(self._members[name].inbox) < INBOX]
        if not reached:
            raise ToolError(f"Not sent: nobody else in '{to}' has room for a message now.")
        member.sent += 1
        context = member.context
        own = [(agent, context.task.root.id)] if context.task else []
        letter = PeerMessage(agent, text, frozenset(context.seen), frozenset(context.heard).union(own))
        for name in reached:
            self._members[name].inbox.append(letter)
        self._board.world.emit(agent, "letter", to=reached, team=team and team.id, text=text)
        return f"Sent to {', '.join(reached)}."

    def read_member(self, agent: str, member: Id) -> str:
        """Show a member's task, teams, and record of verified results by category."""
        name = self._member(member).name
        held = self._board.ledger.claims.get(name)
        teams = [briefs.team_view(team) for team in self._teams.of(name)]
        record = self._board.records.summary(name)
        return to_json(briefs.compact(member=name, task=held and held.id, teams=teams, record=record))

    def form_team(self, agent: str, task: Id) -> str:
        """Form and lead a team for a task with two or more unfinished parts. Its members are offered its
        work first, and its leader may revise its plan for a limited term.
        """
        subject = self._board.ledger.get(task)
        involved = any(agent in other.claimants for other in (subject, *subject.children))
        if not involved and not self._teams.leads(agent, subject):
            raise ToolError(f"Only a member who has worked on {subject.id} or its parts can form its team.")
        team = self._teams.form(agent, subject)
        self._members[agent].context.finished |= agent not in self._board.ledger.claims
        return to_json(briefs.team_view(team))

    def join_team(self, agent: str, team: Id) -> str:
        """Join a team, to get its messages, its work and a vote."""
        self._teams.join(agent, self._teams.get(team))
        return "Joined."

    def leave_team(self, agent: str, team: Id) -> str:
        """Leave a team. Its tasks and results stay."""
        self._teams.leave(agent, self._teams.get(team))
        return "Left."

    def replace_leader(
        self, agent: str, team: Id, candidate: Id, reason: Annotated[str, Field(max_length=500)]
    ) -> str:
        """Vote for a new leader of your team. It takes most of the other members, or the leader's own vote."""
        replaced = self._teams.vote(agent, self._teams.get(team), candidate.lower(), reason)
        return f"{candidate.lower()} now leads." if replaced else "Your vote is counted. More are needed."

    def _member(self, member: str) -> MemberState:
        if found := self._members.get(member.lower()):
            return found
        raise ToolError(f"'{member}' is not a member now, nor a team that you are in.")
