from apps.cameras import files, groups
from apps.cameras.models import PostedPicture
from apps.jobs import leases
from apps.jobs.routines import routine

trim_pictures = routine("cameras.trim_pictures", every_s=60)(files.trim_pictures)
delete_strays = routine("cameras.delete_stray_camera_files", every_s=3600)(files.delete_strays)


watch_cameras = leases.keep_running(
    "cameras.find_unwatched", "camera-group", lambda: set(groups.members()), groups.run_process, every_s=2
)


@routine("cameras.measure_posted", every_s=3, queue="streams")
def measure_posted() -> None:
    if PostedPicture.objects.exists():
        from apps.cameras import measuring

        measuring.measure_posted()
