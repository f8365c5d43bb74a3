"""The room's web application."""

from pathlib import Path
from random import SystemRandom
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, FastAPI, Header, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException as Refusal
from starlette.types import ASGIApp

from ...attacker.drill import LONGEST_DRILL_S, Drill
from ...core.errors import LabError, suggest
from ...core.schema import errors_of
from ..commands import folder_name
from .access import Gate, Role, Tokens
from .archive import Archive
from .blind import Call, Name, as_csv, draw
from .feed import Feed
from .views import Instructor, Operator, Room

_LONGEST_SHELF_STEPS = 8 * 3600
_SHORTEST_BLIND_STEPS = 10
Text = Annotated[str, Body(embed=True, max_length=200)]
Number = Annotated[float, Body(embed=True, allow_inf_nan=False)]
Who = Annotated[Name, Body(embed=True)]


def application(room: Room, tokens: Tokens, host: str) -> ASGIApp:
    def role(authorization: Annotated[str, Header()] = "") -> Role:
        if found := tokens.role_of(authorization.removeprefix("Bearer ")):
            return found
        raise HTTPException(401, "this needs a token; use an address that tanklab up printed")

    def instructor(asking: Annotated[Role, Depends(role)]) -> None:
        if asking != "instructor":
            raise HTTPException(403, "this needs the instructor's token")

    def may_control(asking: Annotated[Role, Depends(role)]) -> None:
        if room.locked and asking != "instructor":
            raise HTTPException(403, "the instructor has locked the controls")

    app = FastAPI(openapi_url=None)
    app.include_router(_alarm_desk(room), prefix="/api", dependencies=[Depends(role)])
    app.include_router(_controls(room), prefix="/api", dependencies=[Depends(may_control)])
    app.include_router(_drills(room), prefix="/api/instructor", dependencies=[Depends(instructor)])
    app.include_router(_runs(room), prefix="/api/instructor/runs", dependencies=[Depends(instructor)])
    feed = Feed({"operator": Operator(room), "instructor": Instructor(room)}, tokens)
    app.router.add_websocket_route("/feed", feed.serve)
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    for kind in (LabError, OSError, Refusal, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    return Gate(app, host)


def _refuse(_request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return JSONResponse({"error": error.detail}, error.status_code)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"error": f"{first['loc'][-1]}: {first['msg']}"}, 400)
    return JSONResponse({"error": str(error)}, 400)


def _alarm_desk(room: Room) -> APIRouter:
    routes, session = APIRouter(), room.session

    @routes.post("/acknowledge")
    def acknowledge(alarm: Text, news: Text, who: Who) -> None:
        session.alarms.acknowledge(alarm, news, who)

    @routes.post("/shelve")
    def shelve(alarm: Text, news: Text, seconds: Number, who: Who) -> None:
        if not 0 <= seconds <= (longest := _LONGEST_SHELF_STEPS * room.least_speed):
            raise LabError(f"an alarm can be shelved for {longest / 3600:g} h at most")
        session.alarms.shelve(alarm, news, seconds, who)

    @routes.post("/call")
    def call(given: dict[str, Any]) -> None:
        with errors_of("the call"):
            made = Call.model_validate(given)
        session.order(lambda: session.call(made))

    return routes


def _controls(room: Room) -> APIRouter:
    routes, session = APIRouter(), room.session

    @routes.post("/setpoint")
    def setpoint(signal: Text, value: Number, who: Who) -> None:
        session.order(lambda: session.change(signal, value, who))

    @routes.post("/rearm")
    def rearm(who: Who) -> None:
        session.order(lambda: session.rearm(who))

    return routes


def _drills(room: Room) -> APIRouter:
    routes, session = APIRouter(), room.session

    @routes.get("/drills")
    def drills() -> dict[str, Any]:
        playable, faulty = room.drills()
        listed = [{"name": name, "story": each.story, "duration_s": each.duration} for name, each in playable.items()]
        return {"drills": listed, "faulty": faulty}

    @routes.post("/start")
    def start(name: Text) -> None:
        playable, _ = room.drills()
        if name not in playable:
            raise LabError(f"this lab can play no drill of that name; {suggest(name, playable)}")
        session.order(lambda: session.start(folder_name(name), playable[name]))

    @routes.post("/compose")
    def compose(given: dict[str, Any]) -> None:
        with errors_of("the drill"):
            written = Drill.model_validate({"plant": session.lab.plant, **given})
        drill = session.workspace.checked(written, "the drill")
        session.order(lambda: session.start("composed", drill))

    @routes.post("/blind")
    def blind(seconds: Number) -> None:
        if not (shortest := _SHORTEST_BLIND_STEPS * room.least_speed) <= seconds <= LONGEST_DRILL_S:
            raise LabError(f"a blind drill lasts from {shortest:g} s to {LONGEST_DRILL_S / 86400:g} days")
        drill = draw(list(room.drills()[0].values()), session.lab.plant, seconds, SystemRandom())
        session.order(lambda: session.start("blind", drill, blind=True))

    @routes.post("/abort")
    def abort() -> None:
        session.order(session.finish)

    @routes.post("/reset")
    def reset() -> None:
        session.order(session.reset)

    @routes.post("/speed")
    def speed(times: Number) -> None:
        if times not in room.speeds:
            choice = ", ".join(f"{each:g}" for each in room.speeds)
            raise LabError(f"choose a speed from {choice}" if choice else "this lab keeps its own time")
        session.site.speed = times

    @routes.post("/lock")
    def lock(locked: Annotated[bool, Body(embed=True)]) -> None:
        room.locked = locked

    return routes


def _runs(room: Room) -> APIRouter:
    routes, session, archive = APIRouter(), room.session, Archive(room.session.out)

    @routes.get("")
    def runs() -> list[dict[str, Any]]:
        play = session.play
        return archive.listing(but=play.folder if play else None)

    @routes.get("/{name}/report")
    def report(name: str) -> HTMLResponse:
        return HTMLResponse(archive.report(name))

    @routes.get("/{name}/debrief")
    def debrief(name: str) -> dict[str, Any]:
        return archive.debrief(name)

    @routes.get("/{name}/debrief.csv")
    def debrief_csv(name: str) -> Response:
        # Without the mark, Excel misreads names that are not ASCII.
        return Response(as_csv(archive.marks(name)).encode("utf-8-sig"), media_type="text/csv")

    return routes
