import secrets

from apps.accounts.models import User


def create_first_admin() -> str | None:
    """Create `admin` on a site where no person has an account, and give its random password."""
    if User.objects.filter(token=None).exists():
        return None
    password = secrets.token_hex(10)
    User.objects.create_superuser("admin", password)
    return password
