import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404

from firewall.models import Key, Policy
from firewall.services.policies import loading, policies
from firewall.services.policies.loading import compiled, definition, policy_for_key, stored_document
from firewall.services.policies.review import keys_in_force
from firewall.services.rules import rules
from tests.support.rules import rule
from workspaces.errors import Conflict
from workspaces.models import AuditEntry


def make(actor, *rule_list, **fields):
    return policies.create_policy({"name": "Main", "rules": list(rule_list), **fields}, actor=actor)


def ids(policy):
    return [saved.id for saved in definition(policy).rules]


def walk(policy):
    return [entry.rule.tool_name_glob for entry in compiled(policy).rules]


def key_on(workspace, policy, name="agent"):
    return Key.objects.create(workspace=workspace, name=name, digest=name, firewall_policy=policy)


def test_a_save_is_a_version_with_its_author_an_audit_row_and_a_new_revision(developer, admin, workspace):
    policy = make(developer, rule("a", label="no a"))
    workspace.refresh_from_db()
    revision = workspace.revision

    policies.update_policy(policy, {"rules": []}, actor=admin)

    history = list(policy.versions.order_by("number").values_list("number", "author", "summary"))
    assert history == [(1, "developer@example.com", "Created"), (2, "admin@example.com", "Removed rule “no a”")]
    assert AuditEntry.objects.filter(action="policy.updated").get().details["version"] == 2
    workspace.refresh_from_db()
    assert workspace.revision > revision


def test_a_failing_test_blocks_the_save_and_is_named(developer):
    policy = make(developer, rule("a"), tests=[{"name": "a stays shut", "tool_name": "a", "expect": "deny"}])

    with pytest.raises(ValidationError) as refusal:
        policies.update_policy(policy, {"rules": []}, actor=developer)

    assert '"a stays shut" expects deny but gets audit' in refusal.value.message_dict["tests[0]"][0]
    assert Policy.objects.get().version == 1


def test_rules_keep_their_ids_by_id_by_content_and_by_label(developer):
    policy = make(developer, rule("a"), rule("b"), rule("c", label="third"))
    a, b, c = ids(policy)

    sent = [rule("c2", label="third"), rule("new"), rule("b"), rule("a2", id=a)]
    policies.update_policy(policy, {"rules": sent}, actor=developer)

    assert ids(policy) == [c, c + 1, b, a]


def test_an_id_from_elsewhere_or_given_twice_is_not_adopted(developer, outsider):
    (foreign,), (sibling,) = ids(make(outsider, rule("x"))), ids(make(developer, rule("y")))
    policy = make(developer, rule("a", id=foreign))
    (own,) = ids(policy)

    sent = [rule("p", id=foreign), rule("q", id=sibling), rule("r", id=own), rule("s", id=own)]
    policies.update_policy(policy, {"rules": sent}, actor=developer)

    assert own != foreign
    assert ids(policy)[2] == own
    assert len({foreign, sibling, *ids(policy)}) == 6


def test_restoring_brings_a_rule_back_under_its_id_and_leaves_the_default_alone(developer):
    policy = make(developer, rule("a"), is_default=True)
    before = ids(policy)
    policies.update_policy(policy, {"rules": []}, actor=developer)
    make(developer, is_default=True)

    policies.restore_version(policy, 1, actor=developer)

    assert ids(policy) == before
    assert not policy.is_default
    assert not policy.rules.get().removed


def test_a_new_default_replaces_the_old_one_in_its_own_workspace_only(developer, outsider):
    theirs, first = make(outsider, is_default=True), make(developer, is_default=True)
    second = make(developer, is_default=True)

    assert set(Policy.objects.filter(is_default=True)) == {theirs, second}
    first.refresh_from_db()
    assert stored_document(first)["is_default"] is False


def test_a_save_that_lands_during_another_is_kept(developer):
    policy = make(developer)
    interruptions = [rule("theirs")]

    def edit(current):
        if interruptions:
            rules.add_rule(Policy.objects.get(), interruptions.pop(), actor=developer)
        return rules.with_rule_added(current, rule("mine"))

    policies.change_policy(policy, edit, actor=developer)

    assert walk(policy) == ["theirs", "mine"]


def test_editing_a_rule_conflicts_only_with_a_change_to_that_rule(developer):
    policy = make(developer, rule("a"), rule("b"))
    a, b = policy.rules.order_by("id")
    rules.replace_rule(a, rule("a2"), actor=developer, expected_version=1)
    rules.replace_rule(b, rule("b2"), actor=developer, expected_version=1)

    with pytest.raises(Conflict):
        rules.replace_rule(a, rule("a3"), actor=developer, expected_version=1)

    assert walk(Policy.objects.get()) == ["a2", "b2"]


@pytest.mark.parametrize("start", range(5))
@pytest.mark.parametrize("end", range(5))
def test_a_moved_rule_is_walked_where_it_was_put_whatever_the_priorities(developer, start, end):
    policy = make(developer, rule("d"), rule("b", priority=5), rule("e"), rule("a", priority=-1), rule("c", priority=5))
    expected = list("abcde")
    expected.insert(end, expected.pop(start))
    row = policy.rules.get(pk=compiled(policy).rules[start].rule.id)

    assert walk(rules.update_rule(row, {}, actor=developer, position=end + 1)) == expected


def test_keys_that_ask_for_an_edited_policy_together_share_one_compilation(developer, monkeypatch):
    policy = make(developer, rule("a"))
    document, together = stored_document(policy), threading.Barrier(4)
    monkeypatch.setattr(loading, "_compiled", {})
    monkeypatch.setattr(loading, "stored_document", lambda _: (together.wait(10), document)[1])
    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(compiled, [policy] * 4))) == 1


def test_a_new_rule_goes_before_every_rule_that_would_hide_it(developer):
    document = stored_document(make(developer, rule("x"), rule("shell.*", "audit"), rule("*", "allow")))

    assert rules.position_to_take_effect(document, rule("shell.exec")) == 2
    assert rules.position_to_take_effect(document, rule("shell.exec", priority=3)) is None
    assert rules.position_to_take_effect(document | {"rules": document["rules"][:1]}, rule("y")) is None


def test_enforcing_ends_shadow_mode_for_the_policy_and_its_rules(developer):
    policy = policies.enforce_policy(make(developer, rule("a", shadow=True), shadow_mode=True), actor=developer)

    assert not policy.shadow_mode
    assert not definition(policy).rules[0].shadow


def test_a_key_follows_its_own_enabled_policy_or_else_the_default(developer, workspace):
    own, off = make(developer), make(developer, enabled=False)
    keys = [key_on(workspace, policy, str(number)) for number, policy in enumerate([own, off, None])]
    assert [policy_for_key(key) for key in keys] == [own, None, None]
    assert keys_in_force(workspace.id) == {own.id: 1, None: 2}

    default = make(developer, is_default=True)

    assert [policy_for_key(key) for key in keys] == [own, default, default]
    assert keys_in_force(workspace.id) == {own.id: 1, default.id: 2}


def test_a_policy_with_keys_cannot_be_deleted(developer, workspace):
    policy = make(developer)
    key_on(workspace, policy, "billing bot")

    with pytest.raises(Conflict, match="billing bot"):
        policies.delete_policy(policy, actor=developer)


def test_members_and_outsiders_cannot_write(developer, member, outsider):
    policy = make(developer)

    with pytest.raises(PermissionDenied):
        policies.update_policy(policy, {"name": "x"}, actor=member)
    with pytest.raises(Http404):
        policies.update_policy(policy, {"name": "x"}, actor=outsider)


def test_the_largest_policy_saves_in_few_queries(developer, django_assert_max_num_queries):
    with django_assert_max_num_queries(40):
        policy = make(developer, *(rule(f"tool_{number}") for number in range(10_000)))
    assert len(set(ids(policy))) == 10_000

    with pytest.raises(ValidationError, match=r"10,?000"):
        rules.add_rule(policy, rule("one more"), actor=developer)
    assert policies.update_policy(policy, {"rules": []}, actor=developer).rule_count == 0
