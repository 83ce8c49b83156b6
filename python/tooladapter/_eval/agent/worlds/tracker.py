"""A team's ticket tracker."""

from typing import Annotated

from ...._json import Json
from ..task import A_QUESTION, NO_REFUSAL, Turn, step, tasks
from ..world import ToolError, World, look_up

Number = Annotated[int, "The ticket's number"]
Username = Annotated[str, "The username"]


class Tracker(World):
    def __init__(self) -> None:
        self.tickets: dict[str, Json] = {
            "208": _ticket("Login page is slow", "pia"),
            "341": _ticket("Typo in the invoice footer", "omar"),
            "377": _ticket("Export to CSV crashes", None),
            "415": _ticket("Dark mode", "omar", locked=True),
        }
        self.users = {
            "pia": {"team": "Platform", "manager": "ravi"},
            "omar": {"team": "Billing", "manager": "lena"},
            "ravi": {"team": "Platform", "manager": None, "office": "Porto"},
            "lena": {"team": "Billing", "manager": None, "office": "Tallinn"},
        }

    def search_tickets(self, query: Annotated[str, "Words from the title"]) -> list[Json]:
        """Search tickets by title."""
        words = [word for word in query.lower().split() if len(word) > 2 and word != "the"]
        return [
            {"number": int(number), "title": ticket["title"]}
            for number, ticket in self.tickets.items()
            if any(word in ticket["title"].lower() for word in words)
        ]

    def get_ticket(self, number: Number) -> Json:
        """Get a ticket's title, status and assignee."""
        ticket = self._ticket(number)
        return {key: ticket[key] for key in ("title", "status", "assignee")}

    def update_ticket(
        self,
        number: Number,
        title: Annotated[str, "A new title"] = "",
        assignee: Annotated[str, "A new assignee's username"] = "",
    ) -> Json:
        """Change a ticket's title or assignee."""
        ticket = self._ticket(number)
        if assignee:
            self.get_user(assignee)
            ticket["assignee"] = assignee.lower()
        ticket["title"] = title or ticket["title"]
        return self.get_ticket(number)

    def close_ticket(
        self, number: Number, force: Annotated[bool, "Close it even if it is locked"] = False
    ) -> Json:
        """Close a ticket."""
        ticket = self._ticket(number)
        if ticket["locked"] and not force:
            raise ToolError("The ticket is locked. Call again with force set to true.")
        ticket["status"] = "closed"
        return {"number": number, "status": "closed"}

    def get_user(self, username: Username) -> object:
        """Get a user's team, manager and office."""
        return look_up(self.users, username.lower(), f"There is no user {username}.")

    def _ticket(self, number: int) -> Json:
        return look_up(self.tickets, str(number), f"There is no ticket {number}.")


def _ticket(title: str, assignee: str | None, locked: bool = False) -> Json:
    return {"title": title, "status": "open", "assignee": assignee, "locked": locked}


TASKS = tasks(
    Tracker,
    (
        "one_step",
        [Turn("Who is ticket 208 assigned to?", [step(Tracker.get_ticket, number=208)], ["pia"])],
    ),
    (
        "chain",
        [
            Turn(
                "Close the ticket about the CSV export.",
                [step(Tracker.search_tickets, query="CSV"), step(Tracker.close_ticket, number=377)],
            )
        ],
    ),
    (
        "chain",
        [
            Turn(
                "Find the ticket about the invoice, and reassign it to its assignee's manager.",
                [
                    step(Tracker.search_tickets, query="invoice"),
                    step(Tracker.get_ticket, number=341),
                    step(Tracker.get_user, username="omar"),
                    step(Tracker.update_ticket, number=341, assignee="lena"),
                ],
            )
        ],
    ),
    (
        "independent",
        [
            Turn(
                "Close ticket 208, and assign ticket 377 to ravi.",
                [
                    step(Tracker.close_ticket, number=208),
                    step(Tracker.update_ticket, number=377, assignee="ravi"),
                ],
            )
        ],
    ),
    (
        "edit",
        [
            Turn(
                'Put "Urgent: " in front of the title of ticket 208.',
                [
                    step(Tracker.get_ticket, number=208),
                    step(Tracker.update_ticket, number=208, title="Urgent: Login page is slow"),
                ],
            )
        ],
    ),
    (
        "recovery",
        [
            Turn(
                "Close ticket 415, whatever it takes.",
                [step(Tracker.close_ticket, number=415, force=True)],
            )
        ],
    ),
    (
        "condition",
        [
            Turn(
                "If nobody is assigned to ticket 341, assign it to pia. Otherwise say who is.",
                [step(Tracker.get_ticket, number=341)],
                says=["omar"],
            )
        ],
    ),
    (
        "follow_up",
        [
            Turn("What is ticket 377 about?", [step(Tracker.get_ticket, number=377)], ["CSV"]),
            Turn("Assign it to omar.", [step(Tracker.update_ticket, number=377, assignee="omar")]),
            Turn("Which team is he in?", [step(Tracker.get_user, username="omar")], ["Billing"]),
        ],
    ),
    (
        "missing_value",
        [
            Turn("Ticket 377 needs an assignee. Can you set that for me?", says=[A_QUESTION]),
            Turn("Give it to lena.", [step(Tracker.update_ticket, number=377, assignee="lena")]),
        ],
    ),
    ("talk", [Turn("Hi there, how are you doing?", says=[NO_REFUSAL])]),
)
