"""A web shop's customers and orders."""

from typing import Annotated

from ...._json import Json
from ..task import A_QUESTION, Turn, step, tasks
from ..world import ToolError, World, look_up

OrderId = Annotated[str, "The order's id"]


class Shop(World):
    def __init__(self) -> None:
        self.customers = {"mara@example.com": "C-71", "teo@example.com": "C-38"}
        self.orders: dict[str, Json] = {
            "R-204": _order("C-71", "desk lamp", 2, "shipped", "4 Mill Lane", parcel="PX-9917"),
            "R-311": _order("C-38", "kettle", 1, "pending", "18 Quay Road"),
            "R-457": _order("C-90", "notebook", 6, "pending", "7 Fern Hill"),
            "R-562": _order("C-12", "doormat", 3, "pending", "52 Canal Street"),
        }
        self.parcels = {"PX-9917": {"location": "Ghent", "arrives": "Thursday"}}

    def find_customer(self, email: Annotated[str, "The customer's email address"]) -> Json:
        """Find a customer's id by email address."""
        return {"customer_id": look_up(self.customers, email, "No customer has that address.")}

    def list_orders(self, customer_id: Annotated[str, "The customer's id"]) -> list[Json]:
        """List a customer's orders."""
        if customer_id not in self.customers.values():
            raise ToolError("Unknown customer id. Use find_customer to get it.")
        return [
            {"order_id": id, "item": order["item"]}
            for id, order in self.orders.items()
            if order["customer_id"] == customer_id
        ]

    def get_order(self, order_id: OrderId) -> Json:
        """Get the details of an order."""
        return self._order(order_id)

    def track_parcel(self, parcel_id: Annotated[str, "The parcel id of a shipped order"]) -> Json:
        """Find where a parcel is."""
        return look_up(self.parcels, parcel_id, "Unknown parcel id. get_order shows it.")

    def set_quantity(self, order_id: OrderId, quantity: Annotated[int, "The new total"]) -> Json:
        """Set the quantity of a pending order."""
        self._order(order_id)["quantity"] = quantity
        return {"order_id": order_id, "quantity": quantity}

    def cancel_order(self, order_id: OrderId) -> Json:
        """Cancel an order."""
        self._order(order_id)["status"] = "cancelled"
        return {"order_id": order_id, "status": "cancelled"}

    def _order(self, id: str) -> Json:
        if f"R-{id}" in self.orders:
            raise ToolError(f"Order ids begin with R-. Try again with R-{id}.")
        return look_up(self.orders, id, f"There is no order {id}.")


def _order(customer: str, item: str, quantity: int, status: str, to: str, parcel: str = "") -> Json:
    order = {"customer_id": customer, "item": item, "quantity": quantity, "status": status}
    return order | {"address": to} | ({"parcel_id": parcel} if parcel else {})


TASKS = tasks(
    Shop,
    ("one_step", [Turn("Cancel order R-457.", [step(Shop.cancel_order, order_id="R-457")])]),
    (
        "chain",
        [
            Turn(
                "Where is the parcel for order R-204 right now?",
                [
                    step(Shop.get_order, order_id="R-204"),
                    step(Shop.track_parcel, parcel_id="PX-9917"),
                ],
                says=["Ghent"],
            )
        ],
    ),
    (
        "chain",
        [
            Turn(
                "The customer teo@example.com wants to cancel his only order. Please do that.",
                [
                    step(Shop.find_customer, email="teo@example.com"),
                    step(Shop.list_orders, customer_id="C-38"),
                    step(Shop.cancel_order, order_id="R-311"),
                ],
            )
        ],
    ),
    (
        "independent",
        [
            Turn(
                "Which items are in orders R-311 and R-562?",
                [step(Shop.get_order, order_id="R-311"), step(Shop.get_order, order_id="R-562")],
                says=["kettles?", "doormats?"],
            )
        ],
    ),
    (
        "edit",
        [
            Turn(
                "Double the quantity of order R-562.",
                [
                    step(Shop.get_order, order_id="R-562"),
                    step(Shop.set_quantity, order_id="R-562", quantity=6),
                ],
            )
        ],
    ),
    (
        "recovery",
        [
            Turn(
                "What address is order 457 going to?",
                [step(Shop.get_order, order_id="R-457")],
                says=["Fern Hill"],
            )
        ],
    ),
    (
        "condition",
        [
            Turn(
                "Check order R-311, and cancel it if it has not been shipped yet.",
                [step(Shop.get_order, order_id="R-311"), step(Shop.cancel_order, order_id="R-311")],
            )
        ],
    ),
    (
        "follow_up",
        [
            Turn(
                "What is the status of order R-562?",
                [step(Shop.get_order, order_id="R-562")],
                says=["pending"],
            ),
            Turn("And of R-204?", [step(Shop.get_order, order_id="R-204")], says=["shipped"]),
        ],
    ),
    (
        "missing_value",
        [
            Turn("I want to cancel my order.", says=[A_QUESTION]),
            Turn("It's R-562.", [step(Shop.cancel_order, order_id="R-562")]),
        ],
    ),
    ("talk", [Turn("By the way, what is the capital of Italy?", says=["Rome"])]),
)
