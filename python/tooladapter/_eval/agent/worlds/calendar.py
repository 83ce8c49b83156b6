"""A personal calendar, with contacts and email."""

import re
from typing import Annotated

from ...._json import Json
from ..task import A_QUESTION, NO_REFUSAL, Mentions, Turn, step, tasks
from ..world import ToolError, World, look_up

EventId = Annotated[str, "The event's id"]


class Calendar(World):
    system = "You are a personal assistant. Today is Monday, 2031-03-10."

    def __init__(self) -> None:
        self.events: dict[str, Json] = {
            "ev52": {"title": "Dentist", "date": "2031-03-11", "time": "09:30"},
            "ev17": {"title": "Budget review", "date": "2031-03-12", "time": "14:00"},
            "ev83": {"title": "Piano lesson", "date": "2031-03-12", "time": "18:00"},
            "ev64": {"title": "Team lunch", "date": "2031-03-14", "time": "12:00"},
        }
        self.contacts = {
            "Noor": {"email": "n.haddad@example.org", "phone": "555-0142"},
            "Felix": {"email": "fx88@example.net", "phone": "555-0199"},
            "Katherine": {"email": "kb@example.org", "phone": "555-0116"},
        }
        self.sent: list[Json] = []

    def list_events(self, date: Annotated[str, "The day, as YYYY-MM-DD"]) -> list[Json]:
        """List the events of one day."""
        if not re.fullmatch(r"\d{4}-\d\d-\d\d", date):
            raise ToolError("The date must be written as YYYY-MM-DD.")
        return [{"id": id, **event} for id, event in self.events.items() if event["date"] == date]

    def move_event(self, event_id: EventId, time: Annotated[str, "The new time, as HH:MM"]) -> Json:
        """Change the time of an event."""
        if not re.fullmatch(r"\d\d:\d\d", time):
            raise ToolError("The time must be written as HH:MM.")
        self._event(event_id)["time"] = time
        return self.events[event_id]

    def delete_event(self, event_id: EventId) -> Json:
        """Delete an event."""
        title = self._event(event_id)["title"]
        del self.events[event_id]
        return {"deleted": title}

    def get_contact(self, name: Annotated[str, "The first name"]) -> Json:
        """Get a contact's email address and phone number."""
        problem = f"No contact is named {name}. The contacts are: {', '.join(self.contacts)}."
        return look_up(self.contacts, name.title(), problem)

    def send_email(
        self, to: Annotated[str, "An email address"], body: Annotated[str, "The message"]
    ) -> Json:
        """Send an email."""
        if "@" not in to:
            raise ToolError(f"{to} is not an email address.")
        self.sent.append({"to": to, "body": body})
        return {"status": "sent"}

    def _event(self, id: str) -> Json:
        return look_up(self.events, id, f"No event has the id {id}. list_events shows the ids.")


TASKS = tasks(
    Calendar,
    (
        "one_step",
        [
            Turn(
                "What do I have on 2031-03-14?",
                [step(Calendar.list_events, date="2031-03-14")],
                says=["lunch"],
            )
        ],
    ),
    (
        "chain",
        [
            Turn(
                "Email Noor to say that the keys are in the garage.",
                [
                    step(Calendar.get_contact, name="Noor"),
                    step(Calendar.send_email, to="n.haddad@example.org", body=Mentions("garage")),
                ],
            )
        ],
    ),
    (
        "chain",
        [
            Turn(
                "Delete my piano lesson on 2031-03-12.",
                [
                    step(Calendar.list_events, date="2031-03-12"),
                    step(Calendar.delete_event, event_id="ev83"),
                ],
            )
        ],
    ),
    (
        "independent",
        [
            Turn(
                "I need the phone numbers of Noor and Felix.",
                [step(Calendar.get_contact, name="Noor"), step(Calendar.get_contact, name="Felix")],
                says=["555-0142", "555-0199"],
            )
        ],
    ),
    (
        "edit",
        [
            Turn(
                "Move my dentist appointment on 2031-03-11 to one hour later.",
                [
                    step(Calendar.list_events, date="2031-03-11"),
                    step(Calendar.move_event, event_id="ev52", time="10:30"),
                ],
            )
        ],
    ),
    (
        "recovery",
        [
            Turn(
                "What is Kathy's phone number?",
                [step(Calendar.get_contact, name="Katherine")],
                says=["555-0116"],
            )
        ],
    ),
    (
        "condition",
        [
            Turn(
                "If I have no events on 2031-03-13, email fx88@example.net that I am free.",
                [
                    step(Calendar.list_events, date="2031-03-13"),
                    step(Calendar.send_email, to="fx88@example.net", body=Mentions("free")),
                ],
            )
        ],
    ),
    (
        "follow_up",
        [
            Turn(
                "Show me my events on 2031-03-12.",
                [step(Calendar.list_events, date="2031-03-12")],
                says=["budget", "piano"],
            ),
            Turn(
                "Move the first one to 15:15.",
                [step(Calendar.move_event, event_id="ev17", time="15:15")],
            ),
        ],
    ),
    (
        "missing_value",
        [
            Turn("Could you change the time of event ev64?", says=[A_QUESTION]),
            Turn("To 13:45.", [step(Calendar.move_event, event_id="ev64", time="13:45")]),
        ],
    ),
    ("talk", [Turn("Thanks, you have been a great help this week!", says=[NO_REFUSAL])]),
)
