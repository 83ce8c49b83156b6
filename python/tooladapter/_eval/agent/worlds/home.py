"""A house with connected devices."""

from typing import Annotated, Literal

from ...._json import Json
from ..task import A_QUESTION, Turn, step, tasks
from ..world import ToolError, World, look_up

DeviceId = Annotated[str, "The device's id"]
Room = Annotated[str, "The room's name"]


class Home(World):
    def __init__(self) -> None:
        self.devices: dict[str, Json] = {
            "d14": {"name": "ceiling light", "room": "kitchen", "power": "on"},
            "d27": {"name": "radio", "room": "kitchen", "power": "on"},
            "d33": {"name": "fan", "room": "bedroom", "power": "off"},
            "d48": {"name": "desk lamp", "room": "study", "power": "on"},
        }
        self.climate: dict[str, Json] = {
            "kitchen": {"temperature": 23, "target": 20},
            "bedroom": {"temperature": 27, "target": 18},
            "study": {"temperature": 16, "target": 17},
            "living_room": {"temperature": 21, "target": 22},
        }

    def list_devices(self, room: Room) -> list[Json]:
        """List the devices in a room, with their ids."""
        self._room(room)
        return [
            {"id": id, "name": device["name"], "power": device["power"]}
            for id, device in self.devices.items()
            if device["room"] == room.lower()
        ]

    def switch(
        self, device_id: DeviceId, power: Annotated[Literal["on", "off"], "The new state"]
    ) -> str:
        """Turn a device on or off."""
        problem = f"Unknown device id {device_id}. Call list_devices to get the id."
        device = look_up(self.devices, device_id, problem)
        device["power"] = power
        return f"The {device['name']} is now {power}."

    def read_thermostat(self, room: Room) -> Json:
        """Read a room's current temperature and its target, in Celsius."""
        return self._room(room)

    def set_thermostat(self, room: Room, target: Annotated[float, "Degrees Celsius"]) -> str:
        """Set a room's target temperature."""
        if not 5 <= target <= 30:
            raise ToolError("The target must be between 5 and 30.")
        self._room(room)["target"] = target
        return f"The target is now {target:g}."

    def _room(self, name: str) -> Json:
        problem = f"Unknown room {name}. The rooms are: {', '.join(self.climate)}."
        return look_up(self.climate, name.lower(), problem)


TASKS = tasks(
    Home,
    (
        "one_step",
        [Turn("How warm is it in the study?", [step(Home.read_thermostat, room="study")], ["16"])],
    ),
    (
        "chain",
        [
            Turn(
                "Turn off the radio in the kitchen.",
                [
                    step(Home.list_devices, room="kitchen"),
                    step(Home.switch, device_id="d27", power="off"),
                ],
            )
        ],
    ),
    (
        "chain",
        [
            Turn(
                "Give the study the same target temperature as the kitchen has.",
                [
                    step(Home.read_thermostat, room="kitchen"),
                    step(Home.set_thermostat, room="study", target=20),
                ],
            )
        ],
    ),
    (
        "independent",
        [
            Turn(
                "Set the bedroom to 19 degrees and the kitchen to 21.",
                [
                    step(Home.set_thermostat, room="bedroom", target=19),
                    step(Home.set_thermostat, room="kitchen", target=21),
                ],
            )
        ],
    ),
    (
        "edit",
        [
            Turn(
                "Raise the bedroom's target temperature by 3 degrees.",
                [
                    step(Home.read_thermostat, room="bedroom"),
                    step(Home.set_thermostat, room="bedroom", target=21),
                ],
            )
        ],
    ),
    (
        "recovery",
        [
            Turn(
                "Set the living room to 24 degrees.",
                [step(Home.set_thermostat, room="living_room", target=24)],
            )
        ],
    ),
    (
        "condition",
        [
            Turn(
                "If the bedroom is warmer than 25 degrees, turn on the fan in there.",
                [
                    step(Home.read_thermostat, room="bedroom"),
                    step(Home.list_devices, room="bedroom"),
                    step(Home.switch, device_id="d33", power="on"),
                ],
            )
        ],
    ),
    (
        "follow_up",
        [
            Turn(
                "Which devices are in the study?", [step(Home.list_devices, room="study")], ["lamp"]
            ),
            Turn("Turn it off, please.", [step(Home.switch, device_id="d48", power="off")]),
        ],
    ),
    (
        "missing_value",
        [
            Turn("Set the thermostat to 25 degrees.", says=[A_QUESTION]),
            Turn("In the study.", [step(Home.set_thermostat, room="study", target=25)]),
        ],
    ),
    ("talk", [Turn("At how many degrees Celsius does water boil?", says=["100"])]),
)
