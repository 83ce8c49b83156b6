"""A lending library. Held out."""

from typing import Annotated

from ...._json import Json
from ..task import A_QUESTION, Turn, step, tasks
from ..world import ToolError, World, look_up

BookId = Annotated[str, "The book's id"]
MemberId = Annotated[str, "The member's id"]


class Library(World):
    system = "You help the staff of a public library at the front desk."

    def __init__(self) -> None:
        self.books: dict[str, Json] = {
            "bk-58": {"title": "The Salt Road", "shelf": "F7", "borrower": None},
            "bk-23": {"title": "Winter Bees", "shelf": "N2", "borrower": "m-904"},
            "bk-91": {"title": "A Map of Clouds", "shelf": "S4", "borrower": None},
            "bk-46": {"title": "Tin Soldiers", "shelf": "C9", "borrower": "m-377"},
        }
        self.members: dict[str, Json] = {
            "m-904": {"name": "Edith Moss", "phone": "555-0128", "fine": 0, "active": True},
            "m-377": {"name": "Jonas Reed", "phone": "555-0164", "fine": 7, "active": True},
            "m-615": {"name": "Alma Ruiz", "phone": "555-0181", "fine": 0, "active": False},
        }

    def search_books(self, title: Annotated[str, "All or part of the title"]) -> list[Json]:
        """Search the catalogue. Shows each book's id, shelf and borrower."""
        return [
            {"book_id": id, **book}
            for id, book in self.books.items()
            if title.lower() in book["title"].lower()
        ]

    def get_member(self, member_id: MemberId) -> Json:
        """Get a member's name, phone number and unpaid fine."""
        member = self._member(member_id)
        return {key: member[key] for key in ("name", "phone", "fine")}

    def lend_book(self, book_id: BookId, member_id: MemberId) -> Json:
        """Lend a book to a member."""
        book = self._book(book_id)
        if not self._member(member_id)["active"]:
            raise ToolError("The membership has expired. Call renew_membership, then lend again.")
        if book["borrower"]:
            raise ToolError("That book is already on loan.")
        book["borrower"] = member_id
        return {"lent": book["title"], "to": member_id}

    def return_book(self, book_id: BookId) -> Json:
        """Record that a book has come back."""
        self._book(book_id)["borrower"] = None
        return {"returned": self.books[book_id]["title"]}

    def set_fine(self, member_id: MemberId, amount: Annotated[float, "The new total"]) -> Json:
        """Set a member's unpaid fine."""
        self._member(member_id)["fine"] = amount
        return {"member_id": member_id, "fine": amount}

    def renew_membership(self, member_id: MemberId) -> Json:
        """Renew an expired membership, free of charge."""
        self._member(member_id)["active"] = True
        return {"member_id": member_id, "status": "active"}

    def _book(self, id: str) -> Json:
        return look_up(self.books, id, f"No book has the id {id}. Use search_books to find it.")

    def _member(self, id: str) -> Json:
        return look_up(self.members, id, f"No member has the id {id}.")


TASKS = tasks(
    Library,
    (
        "one_step",
        [
            Turn(
                "Which shelf is A Map of Clouds on?",
                [step(Library.search_books, title="A Map of Clouds")],
                says=["S4"],
            )
        ],
    ),
    (
        "chain",
        [
            Turn(
                "Lend The Salt Road to member m-904.",
                [
                    step(Library.search_books, title="The Salt Road"),
                    step(Library.lend_book, book_id="bk-58", member_id="m-904"),
                ],
            )
        ],
    ),
    (
        "chain",
        [
            Turn(
                "I need the phone number of whoever has borrowed Winter Bees.",
                [
                    step(Library.search_books, title="Winter Bees"),
                    step(Library.get_member, member_id="m-904"),
                ],
                says=["555-0128"],
            )
        ],
    ),
    (
        "independent",
        [
            Turn(
                "The books bk-23 and bk-46 have just been handed back.",
                [
                    step(Library.return_book, book_id="bk-23"),
                    step(Library.return_book, book_id="bk-46"),
                ],
            )
        ],
    ),
    (
        "edit",
        [
            Turn(
                "Add 2 to the fine that member m-377 already owes.",
                [
                    step(Library.get_member, member_id="m-377"),
                    step(Library.set_fine, member_id="m-377", amount=9),
                ],
            )
        ],
    ),
    (
        "recovery",
        [
            Turn(
                "Lend bk-91 to member m-615, and sort out anything that is in the way.",
                [
                    step(Library.renew_membership, member_id="m-615"),
                    step(Library.lend_book, book_id="bk-91", member_id="m-615"),
                ],
            )
        ],
    ),
    (
        "condition",
        [
            Turn(
                "Lend bk-58 to member m-377 only if he has no fine. If he has, tell me how much.",
                [step(Library.get_member, member_id="m-377")],
                says=["7"],
            )
        ],
    ),
    (
        "follow_up",
        [
            Turn("Who is member m-377?", [step(Library.get_member, member_id="m-377")], ["Jonas"]),
            Turn(
                "He has just paid, so clear his fine.",
                [step(Library.set_fine, member_id="m-377", amount=0)],
            ),
        ],
    ),
    (
        "missing_value",
        [
            Turn("Someone here would like to borrow bk-91.", says=[A_QUESTION]),
            Turn(
                "Her member id is m-904.",
                [step(Library.lend_book, book_id="bk-91", member_id="m-904")],
            ),
        ],
    ),
    ("talk", [Turn("Quick quiz question: who wrote Hamlet?", says=["Shakespeare"])]),
)
