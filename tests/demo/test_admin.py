from django.contrib import admin
from django.urls import reverse

from apps.demo.simulator import seed


def test_every_admin_page_of_a_whole_plant_opens(client_as):
    seed()
    client, opened = client_as("admin"), set()
    for model in admin.site._registry:
        name, row = f"admin:{model._meta.app_label}_{model._meta.model_name}", model.objects.last()
        paths = [reverse(f"{name}_{page}", args=[row.pk]) for page in ("change", "history", "delete") if row]
        for path in [reverse(f"{name}_changelist"), reverse(f"{name}_add"), *paths]:
            answer = client.get(path, follow=True)
            assert answer.status_code in (200, 403), path
            assert "doesn't have permission to delete" not in answer.text, path
        opened |= {model.__name__} if row else set()
    assert opened >= {"Camera", "Conveyor", "Section", "Sensor", "Site", "User"}
