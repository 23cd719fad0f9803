-- Which deliveries go together in one call of a target with `batch`. The caller has locked the target.

-- `Batching` in batches.rs describes the fields.
CREATE TYPE release.batching AS (
    most_events integer, most_bytes integer, wait_ms bigint, delay_ms bigint,
    takes_followers boolean, has_items boolean, probes_singly boolean, rooms integer[]
);

-- When a batch goes although it is not full. Time spent behind an entity's earlier events counts.
CREATE FUNCTION release.wait_ends(terms release.batching, queued_at timestamptz, due_at timestamptz) RETURNS timestamptz
LANGUAGE sql STABLE
RETURN least(queued_at + (terms).delay_ms * interval '1 ms', due_at) + (terms).wait_ms * interval '1 ms';

-- One that is fresh is as intake wrote it. Only a follower can be so although it has a lane.
CREATE TYPE release.member AS (
    event_id bigint, body_size integer, queued_at timestamptz, lane uuid, is_lapsed boolean, is_fresh boolean
);

-- The members of a recorded batch. If one of them can no longer go with the others, as it waits for
-- approval or a budget, the batch is broken up and has none.
CREATE FUNCTION release.recorded_members(batch_id bigint, steady boolean) RETURNS release.member[]
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    b batch;
    found_members release.member[];
    are_free boolean;
BEGIN
    SELECT * INTO b FROM batch WHERE id = batch_id;
    SELECT array_agg((event_id, body_size, queued_at, lane, leased_until IS NOT NULL, false)::release.member),
           every(coalesce(parked, 'lane') = 'lane' AND release.unleased(leased_until, steady))
    INTO found_members, are_free
    FROM delivery WHERE event_id = ANY (b.members) AND target = b.target AND batch = b.id;
    IF are_free THEN
        RETURN found_members;
    END IF;
    PERFORM release.break_up_batch(batch_id);
    RETURN NULL;
END $$;

CREATE FUNCTION release.break_up_batch(batch_id bigint) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    b batch;
BEGIN
    DELETE FROM batch WHERE id = batch_id RETURNING * INTO b;
    UPDATE delivery SET batch = NULL WHERE event_id = ANY (b.members) AND target = b.target AND batch = b.id;
END $$;

-- Whether a recorded batch would pass an earlier event of one of its entities. That can be so if the
-- target was not ordered when the batch was made.
CREATE FUNCTION release.would_overtake(target_name text, batch_id bigint, members release.member[]) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM unnest(members) m,
        LATERAL (SELECT * FROM delivery WHERE event_id = m.event_id AND target = target_name OFFSET 0) d,
        LATERAL (
            SELECT batch FROM delivery WHERE lane = d.lane AND target = target_name
            AND (coalesce(arrived_at, queued_at), event_id) < (coalesce(d.arrived_at, d.queued_at), d.event_id)
            ORDER BY coalesce(arrived_at, queued_at) DESC, event_id DESC LIMIT 1) earlier
        WHERE earlier.batch IS DISTINCT FROM batch_id
        AND (SELECT holder FROM lane WHERE key = d.lane AND target = target_name) IS DISTINCT FROM d.event_id);
END $$;

-- Up to `most` deliveries that come straight after the `heads` in their lanes, and are of the same
-- queue. Each comes after the one before it in its lane, so the list may be cut anywhere.
CREATE FUNCTION release.followers(t target, heads bigint[], most integer, moment timestamptz, steady boolean)
RETURNS release.member[] LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
    followers release.member[];
BEGIN
    WITH RECURSIVE run AS (
        SELECT NULL::release.member AS follower, event_id, lane, coalesce(arrived_at, queued_at) AS arrival,
               topic, calls > 0 AS is_retry, replay_id, batch_limit
        FROM delivery d WHERE event_id = ANY (heads) AND target = t.name
        -- A lane's holder need not be its first. What arrived earlier is next then.
        AND (SELECT event_id FROM delivery WHERE lane = d.lane AND target = t.name
             AND (coalesce(arrived_at, queued_at), event_id) < (coalesce(d.arrived_at, d.queued_at), d.event_id)
             ORDER BY coalesce(arrived_at, queued_at) DESC, event_id DESC LIMIT 1) IS NULL
        UNION ALL
        SELECT (d.event_id, d.body_size, d.queued_at, d.lane, d.leased_until IS NOT NULL,
                d.calls + d.attempts + d.lapses = 0 AND num_nonnulls(d.key, d.hold_id, d.replay_id) = 0)::release.member,
               d.event_id, d.lane, coalesce(d.arrived_at, d.queued_at), d.topic, run.is_retry, d.replay_id, d.batch_limit
        FROM run, LATERAL (
            SELECT * FROM delivery WHERE lane = run.lane AND target = t.name
            AND (coalesce(arrived_at, queued_at), event_id) > (run.arrival, run.event_id)
            ORDER BY coalesce(arrived_at, queued_at), event_id LIMIT 1) d
        WHERE (d.topic, d.calls > 0, d.replay_id, d.batch_limit) IS NOT DISTINCT FROM
              (run.topic, run.is_retry, run.replay_id, run.batch_limit)
        AND d.batch IS NULL AND (d.parked = 'lane' OR d.due_at <= moment) AND release.unleased(d.leased_until, steady)
    ) SELECT ARRAY(SELECT follower FROM run WHERE num_nonnulls(follower) = 1 LIMIT most) INTO followers;

    IF followers <> '{}' AND release.too_early(t, ARRAY(SELECT event_id FROM unnest(followers))) <> '{}' THEN
        RETURN '{}';
    END IF;
    RETURN followers;
END $$;

-- A due delivery, and what decides which others it can go with. A parent is yet to be split into items.
CREATE TYPE release.candidate AS (
    member release.member, due timestamptz, batch bigint, batch_limit integer, is_parent boolean, is_approved boolean
);

-- The next batch of one queue. Without `members` there is none before `again_at`, or none at all.
CREATE FUNCTION release.next_batch(
    t target, terms release.batching, account_name text, topic_name text, is_replay boolean, is_retry boolean,
    due_from timestamptz, moment timestamptz, steady boolean,
    OUT first_due timestamptz, OUT members release.member[], OUT recorded bigint, OUT size_limit integer,
    OUT again_at timestamptz, OUT parked_count integer
) LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    due release.candidate[];
    first release.candidate;
    most integer;
    first_of_lane bigint;
    behind bigint[];
    found_count integer;
    ripe_at timestamptz;
BEGIN
    parked_count := 0;
    due := ARRAY(
        SELECT ((q.event_id, q.body_size, q.queued_at, q.lane, q.is_lapsed, q.is_fresh)::release.member,
                q.due, q.batch, q.batch_limit,
                terms.has_items AND (SELECT true FROM item WHERE event_id = q.event_id) IS NULL,
                q.is_approved)::release.candidate
        FROM release.due_in_queue(t.name, account_name, topic_name, is_replay, is_retry, due_from, moment, steady) q
        ORDER BY q.due, q.event_id LIMIT terms.most_events);
    IF cardinality(due) = 0 THEN
        RETURN;
    END IF;
    first_due := due[1].due;

    -- Those that have no reason to wait for more go first, and with their like.
    SELECT * INTO first FROM unnest(due) c WHERE num_nonnulls(c.batch, c.batch_limit) > 0 OR c.is_parent LIMIT 1;
    IF FOUND OR is_replay OR is_retry THEN
        ripe_at := moment;
    END IF;
    size_limit := first.batch_limit;
    IF first.batch IS NOT NULL THEN
        recorded := first.batch;
        again_at := moment;
        SELECT array_agg(c.member) INTO members FROM unnest(due) c WHERE c.batch = recorded;
        IF t.ordered THEN
            SELECT cardinality(release.park_behind_lanes(t, array_agg(m.event_id), array_agg(m.lane)))
            INTO parked_count FROM unnest(members) m;
        END IF;
        -- Any member that may go brings the others along.
        members := CASE WHEN parked_count < cardinality(members) THEN release.recorded_members(recorded, steady) END;
        IF t.ordered AND release.too_early(t, ARRAY(SELECT event_id FROM unnest(members) WHERE lane IS NOT NULL)) <> '{}' THEN
            members := NULL;
            again_at := moment + interval '250 ms';
        ELSIF t.ordered AND release.would_overtake(t.name, recorded, members) THEN
            PERFORM release.break_up_batch(recorded);
            members := NULL;
        END IF;
        RETURN;
    END IF;

    most := least(terms.most_events, size_limit);
    SELECT array_agg(alike.member), coalesce(ripe_at, CASE WHEN bool_or(alike.is_approved) THEN moment END)
    INTO members, ripe_at FROM (
        SELECT * FROM unnest(due) c WHERE c.batch IS NULL AND c.batch_limit IS NOT DISTINCT FROM size_limit
        AND c.is_parent = coalesce(first.is_parent, false) LIMIT most) alike;
    -- Parking is slow, and a hot entity's events will mostly follow its first before anything behind them is late.
    IF t.ordered AND terms.takes_followers AND ripe_at IS NULL AND members[1].lane = ALL (
        SELECT lane FROM unnest(members)
    ) THEN
        SELECT event_id INTO first_of_lane FROM delivery WHERE lane = members[1].lane AND target = t.name
        ORDER BY coalesce(arrived_at, queued_at), event_id LIMIT 1;
        again_at := first_due + least(terms.wait_ms, 2000) * interval '1 ms';
        IF first_of_lane IN (SELECT event_id FROM unnest(members)) THEN
            members := ARRAY(SELECT m FROM unnest(members) m WHERE m.event_id = first_of_lane);
        ELSIF again_at > moment THEN
            members := NULL;
            RETURN;
        END IF;
    END IF;
    IF t.ordered THEN
        SELECT release.park_behind_lanes(t, array_agg(m.event_id), array_agg(m.lane)) INTO behind FROM unnest(members) m;
        parked_count := cardinality(behind);
        members := ARRAY(SELECT m FROM unnest(members) m WHERE m.event_id NOT IN (SELECT unnest(behind)));
        IF terms.takes_followers AND cardinality(members) BETWEEN 1 AND most - 1 THEN
            members := members || release.followers(
                t, ARRAY(SELECT event_id FROM unnest(members)), most - cardinality(members), moment, steady);
        END IF;
    END IF;

    -- The array around the bodies takes a byte for each, and one more.
    SELECT count(*) FILTER (WHERE bytes < terms.most_bytes OR place = 1),
           coalesce(ripe_at, release.wait_ends(terms, min(queued_at), first_due))
    INTO found_count, ripe_at FROM (
        SELECT m.queued_at, row_number() OVER () AS place, sum(m.body_size + 1) OVER (ROWS UNBOUNDED PRECEDING) AS bytes
        FROM unnest(members) m) running;
    again_at := moment;
    IF found_count = most OR found_count < cardinality(members) THEN
        members := members[:found_count];
    ELSIF parked_count > 0 AND (found_count = 0 OR cardinality(due) = terms.most_events) THEN
        members := NULL; -- more may be due beyond those that were parked
    ELSIF ripe_at > moment THEN
        members := NULL;
        again_at := ripe_at;
    END IF;
END $$;
