"""`mien scan`."""

from mien.cli import inputs, options
from mien.cli.output import Results, batch, count, say

_SHOWN = 10  # unnamed groups


def scan(
    paths: options.Paths,
    gallery: options.GalleryFile,
    exclude: options.Exclude = None,
    left_out: options.ListLeftOut = False,
    cropped: options.Cropped = False,
    no_cache: options.NoCache = False,
    fmr: options.Fmr = 0.001,
    model: options.ModelOption = "default",
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Add or refresh photos and videos in a gallery, which is made if need be, and sort them."""
    from mien.gallery import scanning
    from mien.images.decoding import VIDEO_SUFFIXES

    results = Results(as_json)
    found = inputs.pictures(paths, exclude, results, left_out, videos=True)
    with inputs.gallery_to_fill(gallery, inputs.engine(model, fmr)) as opened:
        photos = scanning.scan(opened.workplace, found, cropped, no_cache, batch(jobs, scheduler))
        named, unnamed = ([], []) if as_json else (opened.people(), opened.unnamed())
    for photo in photos:
        if photo.error and not photo.faces:
            results.error({"path": photo.path}, photo.error, photo.path)
        else:
            results.add(photo.to_json(), error=photo.error)
    if results.done and not as_json:
        faces = sum(len(photo.faces) for photo in photos)
        read = (photo.path for photo in photos if photo.faces or not photo.error)
        videos = sum(path.lower().endswith(VIDEO_SUFFIXES) for path in read)
        files = {"photo": results.done - videos, "video": videos}
        kinds = " and ".join(count(number, kind) for kind, number in files.items() if number)
        say(f"{count(faces, 'face')} in {kinds}.")
        groups = [group for group in unnamed if group.photos > 1]
        people = count(len(named), "named person", "named people")
        say(f"The gallery has {people}, and {count(len(groups), 'unnamed group')} of two or more.")
        for group in groups[:_SHOWN]:
            say(f"  {group.name}: {count(group.photos, 'photo')}")
        if groups:
            say(f"`mien find {groups[0].name}` gives its photos; `mien gallery rename` names it.")
    results.finish()
