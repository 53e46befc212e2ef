"""The workspace that a user asks for."""

from ...core.cache import Store, user_cache
from ...core.progress import progress_of
from ...core.texts import Language
from ...core.workspace import Workspace


def workspace(
    *,
    jobs: int | None = None,
    cache: bool = True,
    device: str = "cpu",
    cluster: str | None = None,
    progress: bool = False,
    lang: Language = "en",
) -> Workspace:
    """Where to work: on how many cores, with or without the disk cache, on a GPU or on a Dask cluster.

    Pass it to a command's function, as in `run("sample", workspace=workspace(jobs=1, progress=True))`.
    """
    if device != "cpu":
        from ...forecasters.networks.modules import require_device

        require_device(device)
    store = user_cache() if cache else Store()
    if cluster:
        from .cluster import ClusterWorkspace

        return ClusterWorkspace(jobs, store, device, progress_of(progress, lang), address=cluster)
    return Workspace(jobs, store, device, progress_of(progress, lang))
