"""A railway's timetable and bookings. Held out."""

from typing import Annotated

from ...._json import Json
from ..task import A_QUESTION, NO_REFUSAL, Turn, step, tasks
from ..world import ToolError, World, look_up

Reference = Annotated[str, "The booking reference"]
TrainId = Annotated[str, "The train's id"]


class Travel(World):
    def __init__(self) -> None:
        self.trains: dict[str, Json] = {
            "IC740": _train("Vienna", "Graz", "08:25", 39, platform=11, delay=0),
            "RJ152": _train("Vienna", "Graz", "13:55", 24, platform=6, delay=0),
            "EC318": _train("Basel", "Milan", "10:40", 71, platform=9, delay=45),
            "IR266": _train("Geneva", "Bern", "17:10", 33, platform=4, delay=0),
        }
        self.bookings: dict[str, Json] = {
            "KQ7D": {"train_id": "EC318", "passenger": "Sam Okafor", "bags": 1},
            "ZT2M": {"train_id": "IR266", "passenger": "Lucy Tran", "bags": 2},
            "HB9X": {"train_id": "IC740", "passenger": "Ivo Marin", "bags": 0},
        }

    def search_trains(
        self,
        origin: Annotated[str, "The city to leave from"],
        destination: Annotated[str, "The city to go to"],
    ) -> list[Json]:
        """Find today's trains between two cities, with times and prices."""
        cities = {train[end] for train in self.trains.values() for end in ("from", "to")}
        for city in (origin, destination):
            if city.title() not in cities:
                raise ToolError(f"Unknown city {city}. Use one of: {', '.join(sorted(cities))}.")
        return [
            {"train_id": id, "departs": train["departs"], "price": train["price"]}
            for id, train in self.trains.items()
            if (train["from"], train["to"]) == (origin.title(), destination.title())
        ]

    def train_status(self, train_id: TrainId) -> Json:
        """Get a train's platform and delay."""
        train = self._train(train_id)
        return {"platform": train["platform"], "delay_minutes": train["delay"]}

    def book_train(self, train_id: TrainId, passenger: Annotated[str, "The full name"]) -> Json:
        """Book a seat on a train."""
        self._train(train_id)
        reference = f"NW{len(self.bookings)}P"
        self.bookings[reference] = {"train_id": train_id, "passenger": passenger, "bags": 0}
        return {"reference": reference}

    def get_booking(self, reference: Reference) -> Json:
        """Get a booking's train, passenger and number of bags."""
        return look_up(self.bookings, reference, f"There is no booking {reference}.")

    def set_bags(self, reference: Reference, bags: Annotated[int, "The new total"]) -> Json:
        """Set the number of bags on a booking."""
        self.get_booking(reference)["bags"] = bags
        return {"reference": reference, "bags": bags}

    def cancel_booking(self, reference: Reference) -> Json:
        """Cancel a booking."""
        self.get_booking(reference)
        del self.bookings[reference]
        return {"cancelled": reference}

    def _train(self, id: str) -> Json:
        return look_up(self.trains, id, f"There is no train {id}.")


def _train(origin: str, to: str, departs: str, price: int, platform: int, delay: int) -> Json:
    route = {"from": origin, "to": to, "departs": departs}
    return {**route, "price": price, "platform": platform, "delay": delay}


TASKS = tasks(
    Travel,
    (
        "one_step",
        [Turn("Please cancel booking HB9X.", [step(Travel.cancel_booking, reference="HB9X")])],
    ),
    (
        "chain",
        [
            Turn(
                "My booking is ZT2M. Which platform does my train leave from?",
                [
                    step(Travel.get_booking, reference="ZT2M"),
                    step(Travel.train_status, train_id="IR266"),
                ],
                says=["4"],
            )
        ],
    ),
    (
        "chain",
        [
            Turn(
                "Book the cheapest train from Vienna to Graz for Nina Berg.",
                [
                    step(Travel.search_trains, origin="Vienna", destination="Graz"),
                    step(Travel.book_train, train_id="RJ152", passenger="Nina Berg"),
                ],
            )
        ],
    ),
    (
        "independent",
        [
            Turn(
                "Who are the passengers on bookings KQ7D and ZT2M?",
                [
                    step(Travel.get_booking, reference="KQ7D"),
                    step(Travel.get_booking, reference="ZT2M"),
                ],
                says=["Okafor", "Tran"],
            )
        ],
    ),
    (
        "edit",
        [
            Turn(
                "Add one more bag to booking ZT2M.",
                [
                    step(Travel.get_booking, reference="ZT2M"),
                    step(Travel.set_bags, reference="ZT2M", bags=3),
                ],
            )
        ],
    ),
    (
        "recovery",
        [
            Turn(
                "When does the train from Basel to Milano leave?",
                [step(Travel.search_trains, origin="Basel", destination="Milan")],
                says=["10:40"],
            )
        ],
    ),
    (
        "condition",
        [
            Turn(
                "If train EC318 is more than 30 minutes late, cancel booking KQ7D.",
                [
                    step(Travel.train_status, train_id="EC318"),
                    step(Travel.cancel_booking, reference="KQ7D"),
                ],
            )
        ],
    ),
    (
        "follow_up",
        [
            Turn(
                "What does the train from Geneva to Bern cost?",
                [step(Travel.search_trains, origin="Geneva", destination="Bern")],
                says=["33"],
            ),
            Turn(
                "Fine, book it for Paul Adler.",
                [step(Travel.book_train, train_id="IR266", passenger="Paul Adler")],
            ),
        ],
    ),
    (
        "missing_value",
        [
            Turn("Book a seat on IC740 for my colleague.", says=[A_QUESTION]),
            Turn(
                "She is Rosa Klein.",
                [step(Travel.book_train, train_id="IC740", passenger="Rosa Klein")],
            ),
        ],
    ),
    ("talk", [Turn("I love long train journeys. Have a nice day!", says=[NO_REFUSAL])]),
)
