from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy as sa

from grainlib.errors import GrainlibError
from grainlib.lab import accounts, bin, fields, grain_runs, jobs, microscopes, results, revisions, samples, settings
from grainlib.lab.access import NotAllowedError, local_user, operator
from grainlib.store import tables
from grainlib.store.columns import now
from grainlib.store.records import Role
from tests.lab.fixtures import PASSWORD, add_sample, add_segmented_field, etched, on_both_databases, squares


def signed_in(store, name):
    token = accounts.sign_in(store, name, PASSWORD)
    return token, accounts.user_of(store, token)


def test_the_first_account_is_an_admins_and_ends_the_local_user(store, admin):
    with pytest.raises(GrainlibError, match="no admin"):
        accounts.add_user(store, admin, "Zoë", PASSWORD, Role.ANALYST)
    assert not accounts.has_accounts(store)
    accounts.add_user(store, admin, "Zoë", PASSWORD, Role.ADMIN)
    with pytest.raises(NotAllowedError, match="not signed in"):
        accounts.add_user(store, local_user(), "Second", PASSWORD, Role.ADMIN)
    token, user = signed_in(store, " ZOE\u0308 ")
    assert (user.name, user.role) == ("Zoë", Role.ADMIN)
    assert store.scalars(sa.select(tables.users.c.password_hash))[0].startswith("$argon2id$v=19$m=65536")
    assert token not in store.scalars(sa.select(tables.sessions.c.token_sha256))


def test_a_viewer_can_change_nothing_and_store_no_file(store, team):
    sample, viewer = add_sample(store, team["analyst"]), team["viewer"]
    revision = add_segmented_field(store, team["analyst"], sample)
    job = grain_runs.start_grain_run(store, team["analyst"], [revision.field_id])
    stored = set(store.files)
    for change in (
        lambda: samples.ensure_dataset(store, viewer, "New"),
        lambda: samples.update_sample(store, viewer, sample.id, lot="7"),
        lambda: fields.add_field(store, viewer, sample.id, etched(squares(), 1), "a.png"),
        lambda: revisions.edit_map(store, viewer, revision, squares(40), "Redrew"),
        lambda: revisions.undo(store, viewer, revision),
        lambda: grain_runs.start_grain_run(store, viewer, [revision.field_id], "watershed"),
        lambda: jobs.cancel_job(store, viewer, job.id),
        lambda: microscopes.save_microscope(store, viewer, "Upright", "20×", 0.5, 320, 240),
        lambda: bin.move_to_bin(store, viewer, sample),
    ):
        with pytest.raises(NotAllowedError, match="needs the analyst role, and yours is viewer"):
            change()
    assert set(store.files) == stored


def test_approving_and_administering_need_their_roles(store, team):
    sample = add_sample(store, team["admin"])
    add_segmented_field(store, team["admin"], sample)
    with pytest.raises(NotAllowedError, match="needs the approver role"):
        results.approve(store, team["analyst"], results.current_result(store, sample.id).id)
    for change in (
        lambda user: accounts.set_role(store, user, "approver", Role.ADMIN),
        lambda user: accounts.set_password(store, user, "admin", PASSWORD),
        lambda user: accounts.remove_user(store, user, "viewer"),
        lambda user: settings.set_lab_name(store, user, "Other"),
    ):
        with pytest.raises(NotAllowedError, match="needs the admin role"):
            change(team["approver"])


@on_both_databases
@pytest.mark.parametrize("ending", ["sign-out", "removal", "new password", "expiry"])
def test_an_open_tab_does_not_outlive_its_sign_in(store, team, monkeypatch, ending):
    token, user = signed_in(store, "analyst")
    assert add_sample(store, user).created_by == "analyst"
    {
        "sign-out": lambda: accounts.sign_out(store, token),
        "removal": lambda: accounts.remove_user(store, team["admin"], "analyst"),
        "new password": lambda: accounts.set_password(store, operator(), "analyst", PASSWORD + "!"),
        "expiry": lambda: monkeypatch.setattr("grainlib.lab.access.now", lambda: now() + accounts.SESSION_LIFETIME),
    }[ending]()
    assert accounts.user_of(store, token) is None
    with pytest.raises(NotAllowedError, match="not signed in"):
        add_sample(store, user, "Another")


def test_a_lowered_role_holds_at_once(store, team):
    _, user = signed_in(store, "analyst")
    accounts.set_role(store, team["admin"], "analyst", Role.VIEWER)
    with pytest.raises(NotAllowedError, match="yours is viewer"):
        add_sample(store, user)


def test_changing_ones_password_ends_only_ones_other_sign_ins(store, team):
    (here, user), (elsewhere, _) = signed_in(store, "viewer"), signed_in(store, "viewer")
    with pytest.raises(NotAllowedError, match="password is wrong"):
        accounts.change_password(store, user, "not the old one", "a new long password")
    accounts.change_password(store, user, PASSWORD, "a new long password")
    assert (accounts.user_of(store, here), accounts.user_of(store, elsewhere)) == (user, None)


@on_both_databases
@pytest.mark.parametrize("name", ["analyst", "nobody"])
def test_attempts_are_limited_even_all_at_once_and_tell_nothing_of_names(store, team, monkeypatch, name):
    def refusal(password):
        with pytest.raises(NotAllowedError) as refused:
            accounts.sign_in(store, name, password)
        return str(refused.value)

    with ThreadPoolExecutor(8) as pool:
        refusals = list(pool.map(refusal, ["wrong"] * 8))
    assert refusals.count("The name or the password is wrong.") == 5
    assert refusal(PASSWORD) == "Too many wrong passwords. Try again in 5 minutes."
    monkeypatch.setattr(accounts, "now", lambda: now() + timedelta(minutes=5))
    assert signed_in(store, "analyst")[1].name == "analyst"


def test_accounts_that_cannot_be(store, team):
    with pytest.raises(GrainlibError, match="already an account called VIEWER"):
        accounts.add_user(store, team["admin"], "VIEWER", PASSWORD)
    with pytest.raises(GrainlibError, match="at least 10 characters"):
        accounts.add_user(store, team["admin"], "new", "short")
    with pytest.raises(GrainlibError, match="no admin"):
        accounts.remove_user(store, team["admin"], "admin")
    with pytest.raises(GrainlibError, match="no admin"):
        accounts.set_role(store, operator(), "admin", Role.APPROVER)
    accounts.remove_user(store, team["admin"], "viewer")
    with pytest.raises(NotAllowedError):
        accounts.sign_in(store, "viewer", PASSWORD)
    assert [user.name for user in accounts.list_users(store)] == ["admin", "analyst", "approver"]
