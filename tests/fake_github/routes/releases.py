"""Releases' files: through the API, and by public links for which "storage" plays the website."""

from dataclasses import dataclass

from ..routing import Reply, not_found, route


@dataclass
class Asset:
    repository: str
    tag: str
    name: str
    content: bytes
    private: bool = False


class Assets(list):
    """An asset's id is its index."""


def _redirect(github, asset_id):
    return Reply(302, None, {"Location": f"{github.storage_url}/assets/{asset_id}?sig=secret"})


@route("GET", "/releases/tags/{tag}", needs="contents:read")
def get_release(github, request, tag):
    assets = [
        {"id": number, "name": asset.name}
        for number, asset in enumerate(github.state(Assets))
        if (asset.repository, asset.tag) == (github.repository, tag)
        and (request.token or not asset.private)
    ]
    if not assets:
        raise not_found()
    return {"tag_name": tag, "assets": assets}


@route("GET", "/releases/assets/{asset_id}", needs="contents:read")
def get_asset(github, request, asset_id):
    asset = github.state(Assets)[asset_id]
    if asset.private and not request.token:
        raise not_found()
    if request.headers.get("accept") != "application/octet-stream":
        return {"id": asset_id, "name": asset.name}
    return _redirect(github, asset_id)


@route("GET", "/{path}/releases/download/{tag}/{name}", origin="storage")
def follow_public_link(github, request, path, tag, name):
    for number, asset in enumerate(github.state(Assets)):
        if (asset.repository, asset.tag, asset.name, asset.private) == (path, tag, name, False):
            return _redirect(github, number)
    raise not_found()


@route("GET", "/assets/{asset_id}", origin="storage")
def get_content(github, request, asset_id):
    return Reply(200, github.state(Assets)[asset_id].content)
