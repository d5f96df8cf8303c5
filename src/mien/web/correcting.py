"""The routes that correct a gallery. Each answers once the correction is stored, with the action
that `/api/undo` takes back; mien's guesses follow within moments."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, Field

from mien.gallery.correcting import Corrections, Reply
from mien.web.routing import Id, Name, Options, Place, Router
from mien.web.service import Served, Service

router = Router("correcting")
Ids = Annotated[list[Id], Field(min_length=1, description="The ids of faces.")]
Names = Annotated[list[Name], Field(min_length=1)]


class Faces(Options):
    faces: Ids


class FacesOf(Faces):
    name: Name


class HidingFaces(Faces):
    hidden: bool = True


class HidingPeople(Options):
    names: Names
    hidden: bool = True


class Joining(Options):
    names: Names
    new_name: str = Field(description="A new name, or with `merge` an existing person or group.")
    merge: bool = False


class Marking(Options):
    photo: Id
    box: Place
    name: Name


class Answering(FacesOf):
    same: bool


class Answers(Options):
    answers: list[Answering] = Field(min_length=1)


class Undoing(Options):
    action: Id | None = Field(None, description="Refuse unless this is the latest.")


class Done(BaseModel):
    """A correction, and what it was in words."""

    id: int
    text: str


class Erased(BaseModel):
    people: list[str] = Field(description="Those who had no other confirmed face, and went too.")


@router.json("POST /api/faces/assign", Done)
def assign(service: Served, body: FacesOf) -> Any:
    """Say that faces are this person, who may be new."""
    return _done(service, lambda user: user.assign(body.name, body.faces))


@router.json("POST /api/faces/reject", Done)
def reject(service: Served, body: FacesOf) -> Any:
    """Say that faces are not this person or group."""
    return _done(service, lambda user: user.reject(body.name, body.faces))


@router.json("POST /api/faces/hide", Done)
def hide_faces(service: Served, body: HidingFaces) -> Any:
    """Take faces out of every group, or let them in again."""
    return _done(service, lambda user: user.hide_faces(body.faces, body.hidden))


@router.json("POST /api/faces/mark", Done)
def mark(service: Served, body: Marking) -> Any:
    """Add a face that was missed. The box lies within the photo's `width` and `height`."""
    x, y, width, height = body.box
    return _done(service, lambda user: user.mark(body.photo, (x, y, width, height), body.name))


@router.json("POST /api/people/name", Done)
def name_people(service: Served, body: Joining) -> Any:
    """Give one name to one or more people or groups."""
    return _done(service, lambda user: user.rename(body.names, body.new_name, body.merge))


@router.json("POST /api/people/hide", Done)
def hide_people(service: Served, body: HidingPeople) -> Any:
    """Hide people or groups, with their later photos, or show them again."""
    return _done(service, lambda user: user.hide_people(body.names, body.hidden))


@router.json("POST /api/questions/answer", Done)
def answer(service: Served, body: Answers) -> Any:
    """Answer some of `/api/questions`, as one action."""
    replies = [Reply(one.name, one.faces, one.same) for one in body.answers]
    return _done(service, lambda user: user.answer(replies))


@router.json("POST /api/undo", Done)
def undo(service: Served, body: Undoing) -> Any:
    """Take back the latest correction, and say which that was."""
    return Corrections(service.gallery.workplace).undo(body.action).to_json()


@router.json("POST /api/faces/erase", Erased)
def erase(service: Served, body: Faces) -> Any:
    """Erase faces from the gallery's file. Neither this nor anything before it can be undone."""
    return {"people": service.gallery.erase(body.faces)}


def _done(service: Service, correct: Callable[[Corrections], object]) -> Any:
    correct(user := Corrections(service.gallery.workplace))
    return user.latest and user.latest.to_json()
