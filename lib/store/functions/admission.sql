-- The last checks before a call. Workers race for keys, money and start times, so these are decided
-- here, under the target's lock.

-- `AdmissionRequest` in admit.rs describes the fields.
CREATE TYPE release.admission AS (
    event_id bigint, fence bigint, key text, business_key text, cost numeric, approved boolean, is_paced boolean
);

-- A key may quote a payload, so only this is remembered of it. A sealed key starts with it.
CREATE FUNCTION release.key_digest(key text) RETURNS bytea LANGUAGE sql STABLE
RETURN CASE WHEN strpos(key, chr(1)) > 64 THEN decode(left(key, 64), 'hex') ELSE sha256(convert_to(key, 'UTF8')) END;

-- The digest of a key without a replay's suffix. In a sealed key it comes second.
CREATE FUNCTION release.stem_digest(key text, suffix text) RETURNS bytea LANGUAGE sql STABLE
RETURN CASE WHEN strpos(key, chr(1)) = 0 THEN release.key_digest(left(key, -1 - length(suffix)))
            WHEN strpos(key, chr(1)) > 128 THEN decode(substr(key, 65, 64), 'hex') END;

-- Whether a person has said no to the event that has a business key, or has yet to decide on it.
CREATE FUNCTION release.is_in_doubt(used used_key) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN NOT used.confirmed AND (release.veto(used.holder, used.target) IS NOT NULL OR (
        SELECT parked = 'approval' FROM delivery WHERE event_id = used.holder AND target = used.target) IS TRUE);
END $$;

-- A request, and what the tables say about it.
CREATE TYPE release.applicant AS (
    event_id bigint,
    key text,
    business_key bytea,
    approved boolean,
    is_paced boolean,
    leased_until timestamptz, -- null if the worker has lost its lease
    key_accepted boolean, -- the target has accepted the business key with another event
    key_in_doubt boolean,
    key_in_use boolean, -- another delivery is being tried under it
    cost numeric, -- null if the call buys nothing
    reserved numeric, -- by earlier calls under the same Idempotency-Key
    counted numeric, -- the part of that which is still within the budget's window
    bought_before boolean, -- under another Idempotency-Key
    owner text, -- its account or, without one, its topic; null without perAccount.rateLimit
    owner_free_at timestamptz
);

CREATE FUNCTION release.applicants(t target, requests jsonb) RETURNS SETOF release.applicant
LANGUAGE sql STABLE AS $$
    SELECT a.event_id, a.key, business.digest, a.approved, a.is_paced,
           CASE WHEN d.fence = a.fence THEN d.leased_until END,
           -- The rule may have changed since the key that is sent was fixed.
           used.confirmed IS TRUE OR (
               SELECT confirmed AND holder <> a.event_id FROM hookline.used_key
               WHERE a.business_key <> a.key AND target = t.name AND key = release.key_digest(a.key)) IS TRUE,
           used.in_doubt IS TRUE,
           used.holder IS NOT NULL AND (
               SELECT key IS NOT NULL AND parked IS NULL FROM hookline.delivery
               WHERE event_id = used.holder AND target = t.name) IS TRUE,
           -- The target ignores a key that it has accepted, so sending that again buys nothing.
           CASE WHEN d.resend AND earlier.same_key AND (
               SELECT state = 'delivered' FROM hookline.outcome WHERE event_id = a.event_id AND target = t.name)
           THEN NULL ELSE a.cost END,
           CASE WHEN earlier.same_key THEN earlier.cost END,
           CASE WHEN earlier.same_key AND earlier.at > release.now() - t.budget_window THEN earlier.cost ELSE 0 END,
           earlier.same_key IS FALSE,
           d.owner,
           (SELECT next_call_at FROM hookline.account_pace WHERE d.owner IS NOT NULL AND target = t.name AND owner = d.owner)
    FROM jsonb_populate_recordset(NULL::release.admission, requests) a
    CROSS JOIN LATERAL (SELECT release.key_digest(a.business_key) AS digest OFFSET 0) business
    LEFT JOIN LATERAL (
        SELECT fence, leased_until, resend, key, key_suffix,
               CASE WHEN t.account_pace IS NULL OR NOT a.is_paced THEN NULL WHEN account = '' THEN 'topic ' || topic
                    ELSE 'account ' || account END AS owner
        FROM hookline.delivery WHERE event_id = a.event_id AND target = t.name OFFSET 0
    ) d ON true
    LEFT JOIN LATERAL (
        SELECT holder, confirmed, release.is_in_doubt(u) AS in_doubt FROM hookline.used_key u
        WHERE a.business_key IS NOT NULL AND target = t.name AND key = business.digest
        AND holder <> a.event_id OFFSET 0
    ) used ON true
    LEFT JOIN LATERAL (
        -- Reservations of 0.1.0 name no key.
        SELECT at, cost, coalesce(key = release.key_digest(coalesce(a.key, '')),
                                  d.key IS NOT NULL OR d.key_suffix IS NULL) AS same_key
        FROM hookline.spend WHERE a.cost IS NOT NULL AND event_id = a.event_id AND target = t.name OFFSET 0
    ) earlier ON true
$$;

-- Fixes the keys of calls that may go, and reserves their business keys and their costs.
CREATE FUNCTION release.reserve(target_name text, admitted release.applicant[]) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    ids bigint[];
    keys text[];
    costs numeric[];
    business_keys bytea[];
    rebought bigint[];
BEGIN
    SELECT array_agg(event_id), array_agg(key), array_agg(cost),
           array_agg(CASE WHEN business_key IS NOT NULL THEN nullif(business_key, release.key_digest(key)) END),
           array_agg(event_id) FILTER (WHERE bought_before)
    INTO ids, keys, costs, business_keys, rebought FROM (SELECT * FROM unnest(admitted) ORDER BY event_id) sorted;
    IF rebought IS NOT NULL THEN
        UPDATE spend SET event_id = -nextval('earlier_spend_id')
        WHERE event_id = ANY (rebought) AND target || '' = target_name; -- hidden from the index on time
    END IF;
    WITH fixed AS (
        UPDATE delivery SET
            key = coalesce(keys[width_bucket(event_id, ids)], key),
            cost = costs[width_bucket(event_id, ids)],
            business_key = business_keys[width_bucket(event_id, ids)]
        WHERE event_id = ANY (ids) AND target = target_name
    ), used AS (
        INSERT INTO used_key (target, key, holder, at)
        SELECT target_name, business_key, event_id, release.now() FROM unnest(admitted) WHERE business_key IS NOT NULL
        ON CONFLICT (target, key) DO UPDATE SET holder = excluded.holder, at = excluded.at
    )
    INSERT INTO spend (event_id, target, at, cost, key)
    SELECT event_id, target_name, leased_until, greatest(cost, reserved), release.key_digest(coalesce(key, ''))
    FROM unnest(admitted) WHERE cost IS NOT NULL
    ON CONFLICT (event_id, target) DO UPDATE SET (at, cost, key) = (excluded.at, excluded.cost, excluded.key);
END $$;

-- The last step before a call, for targets with their own keys, a budget or a rate limit. It comes
-- after the rules, so that a skipped event uses up nothing. Returns one row per request, in order.
-- It reads once and writes once; the loop between only keeps the running totals.
-- `has_twins` says whether any two requests have the same business key.
CREATE FUNCTION release.admit(target_name text, requests jsonb, has_twins boolean)
RETURNS TABLE (verdict text, start_at timestamptz, reserved boolean, moment timestamptz)
LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET lock_timeout = '5s' AS $$
DECLARE
    t target;
    a release.applicant;
    admitted release.applicant[] := '{}';
    business_keys bytea[] := '{}';
    owners text[] := '{}'; -- those admitted so far, and when each may next be called
    owners_free_at timestamptz[] := '{}';
    target_free_at timestamptz;
    first_waiting delivery;
    summed boolean := false;
    charge numeric;
    unwritten numeric := 0; -- the charges of those admitted so far
BEGIN
    SELECT * INTO t FROM target WHERE name = target_name FOR NO KEY UPDATE;
    IF t.budget_limit IS NOT NULL THEN
        SELECT * INTO first_waiting FROM delivery WHERE target = target_name AND parked = 'budget' ORDER BY event_id LIMIT 1;
    END IF;
    FOR a IN SELECT * FROM release.applicants(t, requests) LOOP
        moment := release.clock();
        target_free_at := greatest(moment, CASE WHEN t.pace IS NOT NULL AND a.is_paced THEN t.next_call_at END);
        start_at := greatest(target_free_at, a.owner_free_at, owners_free_at[array_position(owners, a.owner)]);
        reserved := a.cost IS NOT NULL AND a.reserved IS NULL;
        -- A retry moves its reservation forward, and needs room only for what has left the window.
        charge := CASE WHEN a.cost IS NULL THEN 0 ELSE greatest(a.cost, a.reserved) - a.counted END;
        -- Summing the window takes long, so it waits until the bound leaves doubt.
        IF charge > 0 AND NOT summed AND (t.spent_at_most + charge <= t.budget_limit) IS NOT TRUE THEN
            t.spent_at_most := release.spent(t) + unwritten;
            summed := true;
        END IF;

        verdict := CASE
            WHEN a.leased_until IS NULL OR start_at > moment + interval '1 s' THEN 'later'
            WHEN a.key_accepted THEN 'repeat'
            WHEN a.key_in_doubt AND NOT a.approved THEN 'needs_approval'
            -- The target's places up to this one would go unused by the other accounts.
            WHEN t.pace IS NOT NULL AND start_at > target_free_at + interval '100 ms' THEN 'later'
            WHEN a.key_in_use OR a.business_key = ANY (business_keys) THEN 'later'
            WHEN charge = 0 OR a.approved AND a.cost > t.budget_limit THEN 'go'
            WHEN t.spent_at_most + charge > t.budget_limit THEN 'over_budget'
            -- No overtaking of an older delivery that would fit as well.
            WHEN first_waiting.cost <= charge AND first_waiting.event_id < a.event_id THEN 'over_budget'
            ELSE 'go' END;

        IF verdict = 'go' THEN
            t.next_call_at := CASE WHEN a.is_paced THEN start_at + t.pace ELSE t.next_call_at END;
            t.spent_at_most := t.spent_at_most + charge;
            unwritten := unwritten + charge;
            IF a.owner IS NOT NULL THEN
                IF a.owner <> ALL (owners) THEN
                    owners := array_append(owners, a.owner);
                END IF;
                owners_free_at[array_position(owners, a.owner)] := start_at + t.account_pace;
            END IF;
            IF has_twins AND a.business_key IS NOT NULL THEN
                business_keys := array_append(business_keys, a.business_key);
            END IF;
            IF a.key IS NOT NULL OR a.business_key IS NOT NULL OR a.cost IS NOT NULL THEN
                admitted := array_append(admitted, a);
            END IF;
        END IF;
        RETURN NEXT;
    END LOOP;
    IF cardinality(admitted) > 0 THEN
        PERFORM release.reserve(target_name, admitted);
    END IF;
    IF owners <> '{}' THEN
        INSERT INTO account_pace (target, owner, next_call_at) SELECT target_name, * FROM unnest(owners, owners_free_at)
        ON CONFLICT (target, owner) DO UPDATE SET next_call_at = excluded.next_call_at;
    END IF;
    IF t.pace IS NOT NULL OR t.spent_at_most IS NOT NULL THEN
        UPDATE target SET next_call_at = t.next_call_at, spent_at_most = t.spent_at_most WHERE name = target_name;
    END IF;
END $$;

-- Records that the target has accepted these deliveries' keys, and when it spent their money. Keys
-- are remembered under any repeatPolicy, as that may change.
CREATE FUNCTION release.confirm_reservations(target_name text, delivered delivery[]) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    charged bigint[] := (SELECT array_agg(event_id) FROM unnest(delivered) WHERE cost IS NOT NULL);
BEGIN
    INSERT INTO used_key AS u (target, key, holder, confirmed, at)
    SELECT DISTINCT ON (digest) target_name, digest, d.event_id, true, release.now()
    FROM unnest(delivered) d, unnest(ARRAY[
        d.business_key, release.key_digest(nullif(d.key, '')),
        CASE WHEN d.key_suffix IS NOT NULL THEN release.stem_digest(d.key, d.key_suffix) END]) digest
    WHERE digest IS NOT NULL ORDER BY digest, d.event_id
    ON CONFLICT (target, key) DO UPDATE SET confirmed = true, at = excluded.at,
        holder = CASE WHEN u.confirmed THEN u.holder ELSE excluded.holder END;
    -- A reservation lasts from the end of its lease. Moving that is slow, and not worth it for a
    -- thousandth of the window.
    IF charged IS NOT NULL THEN
        UPDATE spend SET at = release.clock()
        WHERE event_id = ANY (charged) AND target || '' = target_name -- hidden from the index on time
        AND at > (SELECT release.clock() + coalesce(budget_window / 1000, '0') FROM target WHERE name = target_name);
    END IF;
END $$;
