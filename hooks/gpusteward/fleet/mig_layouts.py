"""Checks a MIG layout against the configuration that a node's MIG manager reads."""

import re
from difflib import get_close_matches

from gpusteward.fleet.active_policy import elect, why_nvidia_operator_is_active
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.vendors.nvidia import mig
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, CONFIG_MAP
from gpusteward.runtime.kube.objects import Obj, dig, identity
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.text import some_of
from gpusteward_render.documents import parse_documents
from gpusteward_render.errors import InputError

# The names that the MIG manager gives the layouts which it derives from a node's GPUs.
_DERIVED = re.compile(r"all-(disabled|enabled|balanced|(\d+c\.)?\d+g\.\d+gb([.-][a-z]+)*)")
# Without a configuration of the user's, it publishes those layouts in a ConfigMap for each node.
_PUBLISHED = "app.kubernetes.io/component=nvidia-mig-manager"


def why_layout_is_refused(view: View, namespace: str, node: Node, layout: str) -> str:
    """Why the node cannot get this layout, as text to follow its name. Empty if nothing speaks against it."""
    return mig.why_no_mig_manager(node.labels) or why_layout_is_unknown(view, namespace, node, layout)


def why_layout_is_unknown(view: View, namespace: str, node: Node, layout: str) -> str:
    policy = elect(view.all(Source(CLUSTER_POLICY)))
    # Another operator keeps its configuration in a namespace that we may not read.
    if not policy or why_nvidia_operator_is_active(view) or dig(policy, "spec", "migManager", "enabled") is False:
        return ""
    if own := dig(policy, "spec", "migManager", "config", "name"):
        name, source = own, Source(CONFIG_MAP, namespace, fields=f"metadata.name={own}", keep=_keep_layouts)
    else:
        name, source = f"{node.name}-mig-config", Source(CONFIG_MAP, namespace, _PUBLISHED, keep=_keep_layouts)
    if (config := view.get(source, f"{namespace}/{name}")) is None:
        if own:
            return f"cannot get a MIG layout, as the MIG manager's ConfigMap {namespace}/{name} does not exist"
        why = f"cannot get the MIG layout {layout}: without migManager.config.name, layouts have names like all-1g.10gb"
        return "" if _DERIVED.fullmatch(layout) else why
    if layout in config["layouts"]:
        return ""
    known = some_of(get_close_matches(layout, config["layouts"], cutoff=0)) or "none"
    return f"cannot get the MIG layout {layout}, which its MIG manager's ConfigMap lacks (the closest there: {known})"


def _keep_layouts(config: Obj) -> Obj:
    try:
        documents = parse_documents(dig(config, "data", "config.yaml", default=""), "config.yaml")
    except InputError:
        documents = []
    layouts = next((each.get("mig-configs") for each in documents if isinstance(each, dict)), None)
    return identity(config) | {"layouts": tuple(map(str, layouts)) if isinstance(layouts, dict) else ()}
