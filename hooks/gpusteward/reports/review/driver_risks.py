"""What a change to a driver's DaemonSet means for its nodes, given the upgrade policy."""

from collections.abc import Iterator

from gpusteward.controllers.driver_upgrade.driver_pods import digest_in
from gpusteward.controllers.operands.removal import is_leaving
from gpusteward.controllers.operands.render_inputs import default_versions, version_field
from gpusteward.reports.review.privileges import pod_spec
from gpusteward.reports.review.rendering import Rendering, address
from gpusteward.reports.review.risk import Danger, Risk, risk
from gpusteward.runtime.kube.kinds import DAEMON_SET
from gpusteward.runtime.kube.objects import Obj, containers_in, dig, labels_of, name_of
from gpusteward_render.errors import InputError
from gpusteward_render.operands import marks
from gpusteward_render.operands.stacks import SPECS, driver_build, manifests


def is_driver(obj: Obj) -> bool:
    return obj["kind"] == DAEMON_SET.name and labels_of(obj).get(marks.OPERAND) == marks.DRIVER and not is_leaving(obj)


def owner_of(daemonset: Obj, rendering: Rendering) -> Obj | None:
    kind, pool = (labels_of(daemonset).get(key) for key in (marks.OWNER_KIND, marks.DRIVER_POOL))
    return next((obj for obj in rendering.resources if obj["kind"] == kind and pool in (None, name_of(obj))), None)


def driver_risks(owner: Obj, spec: Obj, old: Obj | None, new: Obj, is_asked_for: bool) -> Iterator[Risk]:
    subject, image = address(owner), _image(new)
    if old is None:
        yield risk(
            Danger.DRIVER,
            subject,
            "brings the driver {} to its nodes. On a node that has another driver, " + _how_it_rolls(spec),
            image,
        )
    elif dig(old, "spec", "template") == dig(new, "spec", "template"):
        return
    elif not is_asked_for:
        text = "has a new default or template, with the driver {}. Clusters keep their driver until the spec changes"
        yield risk(Danger.DEFAULT, subject, text, image)
    elif _image(old) != image:
        yield risk(
            Danger.DRIVER, subject, "goes from the driver {} to {}, and " + _how_it_rolls(spec), _image(old), image
        )
    elif digest_in(pod_spec(old)) != digest_in(pod_spec(new)):
        yield risk(Danger.DRIVER, subject, "builds and loads the driver {} again, and " + _how_it_rolls(spec), image)
    else:
        when = "by itself" if _policy(spec).get("autoUpgrade") else "when you delete it"
        yield risk(
            Danger.RESTART,
            subject,
            f"restarts each pod of the driver {{}} {when}; the modules and the jobs stay",
            image,
        )


def is_asked_for(old: Rendering, new: Rendering, daemonset: Obj) -> bool:
    """Whether the spec's change alone changes the driver's pods. Only then does the controller apply a template."""
    templates = []
    for side in (old, new):
        if (owner := owner_of(daemonset, side)) is None:
            return True
        try:
            rendered = manifests(name_of(owner), SPECS[owner["kind"]].from_stored(owner["spec"]), side.site)
        except InputError:
            return True
        templates.append([obj["spec"]["template"] for obj in rendered if is_driver(obj)])
    return templates[0] != templates[1]


def left_to_defaults(resource: Obj) -> dict[str, str]:
    """The default of each driver version that the resource leaves unset, by field. A cluster keeps what it runs."""
    if resource["kind"] not in SPECS:
        return {}
    try:
        versions = default_versions(driver_build(SPECS[resource["kind"]].from_stored(resource.get("spec"))))
    except InputError:
        return {}
    return {version_field(resource, part): version for part, version in versions.items()}


def pinning_risks(old: Obj, new: Obj, spec: Obj) -> Iterator[Risk]:
    for path, default in left_to_defaults(old).items():
        if dig(new, "spec", *path.split(".")) == default:
            text = "sets {} to the default, {}. If its nodes still run an earlier default, " + _how_it_rolls(spec)
            yield risk(Danger.DRIVER, address(new), text, path, default)


def _policy(spec: Obj) -> Obj:
    policy: Obj = spec.get("upgradePolicy") or dig(spec, "driver", "upgradePolicy", default={})
    return policy


def _how_it_rolls(spec: Obj) -> str:
    """The end of a sentence that says how a new driver reaches the nodes."""
    policy = _policy(spec)
    if not policy.get("autoUpgrade"):
        return "it does not roll by itself: autoUpgrade is off, so a node gets it when its driver pod is deleted"
    limit = str(policy.get("maxUnavailable", "")).strip("{}")
    if limit in ("0", "0%"):
        return "it rolls by itself once maxUnavailable is above 0, and drains each node then"
    parallel = policy.get("maxParallelUpgrades")
    pace = f"{int(parallel)} at a time" if parallel else f"up to {limit} of them at once"
    return f"it rolls by itself: each node is drained of its GPU pods, {pace}"


def _image(daemonset: Obj) -> str:
    containers = containers_in(pod_spec(daemonset))
    return str(
        next((one.get("image") for one in containers if one.get("name") == "nvidia-driver-ctr"), "with no image")
    )
