-- Calls that wait for approval.

-- Gives a held call its business key, so that no other event buys the same without a decision.
CREATE FUNCTION release.keep_business_key(target_name text, event bigint, request jsonb) RETURNS void
LANGUAGE sql SET search_path FROM CURRENT AS $$
    INSERT INTO used_key AS u (target, key, holder, at)
    SELECT target_name, release.key_digest(request ->> 'idempotency_key'), event, release.now()
    WHERE request ->> 'idempotency_key' IS NOT NULL
    ON CONFLICT (target, key) DO UPDATE SET holder = excluded.holder, at = excluded.at
    WHERE NOT u.confirmed AND (SELECT true FROM delivery WHERE event_id = u.holder AND target = target_name) IS NULL
$$;

-- Parks a claimed delivery until a person decides.
CREATE FUNCTION release.hold(target_name text, event bigint, claim_fence bigint, why text, snapshot jsonb, payload bytea)
RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT SET lock_timeout = '5s' AS $$
DECLARE
    held bigint;
BEGIN
    PERFORM FROM target WHERE name = target_name FOR NO KEY UPDATE;
    IF (SELECT fence FROM delivery WHERE event_id = event AND target = target_name) = claim_fence THEN
        INSERT INTO hold (event_id, target, reason, request, body)
        VALUES (event, target_name, why, snapshot, payload) RETURNING id INTO held;
        PERFORM release.keep_business_key(target_name, event, snapshot);
        UPDATE delivery SET parked = 'approval', hold_id = held, due_at = NULL, leased_until = NULL, fence = NULL
        WHERE event_id = event AND target = target_name;
    END IF;
END $$;

-- Approves or rejects a hold that is still held. Returns the status that it had.
CREATE FUNCTION release.decide_hold(hold_id_ bigint, approved boolean, who text, claimed text, why text) RETURNS text
LANGUAGE plpgsql SET search_path FROM CURRENT SET lock_timeout = '5s' AS $$
DECLARE
    h hold;
BEGIN
    PERFORM FROM target WHERE name = (SELECT target FROM hold WHERE id = hold_id_) FOR NO KEY UPDATE;
    SELECT * INTO h FROM hold WHERE id = hold_id_ FOR UPDATE;
    IF h.status = 'held' THEN
        UPDATE hold SET status = CASE WHEN approved THEN 'approved' ELSE 'rejected' END, decided_at = release.now(), note = why
        WHERE id = h.id;
        IF approved THEN
            UPDATE delivery SET parked = NULL, due_at = release.now()
            WHERE event_id = h.event_id AND target = h.target AND hold_id = h.id;
        ELSE
            PERFORM release.abandon(h.target, ARRAY[h.event_id], 'skipped', 'rejected', NULL);
            PERFORM release.keep_business_key(h.target, h.event_id, h.request);
        END IF;
        INSERT INTO audit (at, actor, claimed_name, action, subject, reason, count)
        VALUES (release.now(), who, claimed, CASE WHEN approved THEN 'approve' ELSE 'reject' END,
                format('hold %s: event %s to %s', h.id, h.event_id, h.target), why, 1);
    END IF;
    RETURN h.status;
END $$;
