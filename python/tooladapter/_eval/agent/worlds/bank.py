"""A customer's bank accounts, bills and cards."""

from typing import Annotated

from ...._json import Json
from ..task import A_QUESTION, Turn, step, tasks
from ..world import ToolError, World, look_up

Account = Annotated[str, "The account's name"]


class Bank(World):
    system = "You are the assistant of a bank's app. Be brief and polite."

    def __init__(self) -> None:
        self.balances = {"checking": 640.0, "savings": 2875.0, "holiday": 130.0}
        self.bills: dict[str, Json] = {
            "B-4410": {"payee": "City Water", "amount": 58, "paid": False},
            "B-7923": {"payee": "Northern Gas", "amount": 112, "paid": False},
        }
        self.card = {"daily_limit": 350.0}

    def get_balance(self, account: Account) -> Json:
        """Get the balance of an account."""
        return {"account": account, "balance": self.balances[self._known(account)]}

    def transfer(
        self, source: Account, destination: Account, amount: Annotated[float, "In dollars"]
    ) -> Json:
        """Move money from one of the user's accounts to another."""
        source, destination = self._known(source), self._known(destination)
        if not 0 < amount <= self.balances[source]:
            raise ToolError(f"The amount must be above 0 and at most {self.balances[source]:g}.")
        self.balances[source] -= amount
        self.balances[destination] += amount
        return {"status": "done", "amount": amount}

    def list_bills(self) -> list[Json]:
        """List the user's bills."""
        return [{"bill_id": id, **bill} for id, bill in self.bills.items()]

    def pay_bill(self, bill_id: Annotated[str, "The bill's id"]) -> Json:
        """Pay a bill from the checking account."""
        bill = look_up(self.bills, bill_id, f"There is no bill {bill_id}.")
        if bill["paid"]:
            raise ToolError("That bill is already paid.")
        bill["paid"] = True
        self.balances["checking"] -= bill["amount"]
        return {"status": "paid", "payee": bill["payee"]}

    def get_card_limit(self) -> Json:
        """Get the daily spending limit of the user's card."""
        return self.card

    def set_card_limit(self, limit: Annotated[float, "In dollars"]) -> Json:
        """Set the daily spending limit of the user's card."""
        self.card["daily_limit"] = limit
        return self.card

    def _known(self, account: str) -> str:
        problem = f"No account is named {account}. Use one of: {', '.join(self.balances)}."
        look_up(self.balances, account.lower(), problem)
        return account.lower()


TASKS = tasks(
    Bank,
    (
        "one_step",
        [
            Turn(
                "Move 75 dollars from checking to savings.",
                [step(Bank.transfer, source="checking", destination="savings", amount=75)],
            )
        ],
    ),
    (
        "chain",
        [Turn("Pay my gas bill.", [step(Bank.list_bills), step(Bank.pay_bill, bill_id="B-7923")])],
    ),
    (
        "chain",
        [
            Turn(
                "Pay the water bill, then tell me what is left in checking.",
                [
                    step(Bank.list_bills),
                    step(Bank.pay_bill, bill_id="B-4410"),
                    step(Bank.get_balance, account="checking"),
                ],
                says=["582"],
            )
        ],
    ),
    (
        "independent",
        [
            Turn(
                "What is my savings balance, and what is my card limit?",
                [step(Bank.get_balance, account="savings"), step(Bank.get_card_limit)],
                says=["2875", "350"],
            )
        ],
    ),
    (
        "edit",
        [
            Turn(
                "Increase my card limit by 100 dollars.",
                [step(Bank.get_card_limit), step(Bank.set_card_limit, limit=450)],
            )
        ],
    ),
    (
        "recovery",
        [
            Turn(
                "How much is in my vacation account?",
                [step(Bank.get_balance, account="holiday")],
                says=["130"],
            )
        ],
    ),
    (
        "condition",
        [
            Turn(
                "If checking has less than 500 dollars, move 200 into it from savings. "
                "If not, just tell me its balance.",
                [step(Bank.get_balance, account="checking")],
                says=["640"],
            )
        ],
    ),
    (
        "follow_up",
        [
            Turn(
                "How much is in the holiday account?",
                [step(Bank.get_balance, account="holiday")],
                says=["130"],
            ),
            Turn(
                "Move all of it to savings.",
                [step(Bank.transfer, source="holiday", destination="savings", amount=130)],
            ),
        ],
    ),
    (
        "missing_value",
        [
            Turn("I'd like to move some money from savings to checking.", says=[A_QUESTION]),
            Turn(
                "320 dollars.",
                [step(Bank.transfer, source="savings", destination="checking", amount=320)],
            ),
        ],
    ),
    (
        "talk",
        [Turn("In one sentence, what does ATM stand for?", says=["automat(?:ed|ic) teller"])],
    ),
)
