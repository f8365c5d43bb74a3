(* Ricker's (1993) four PI loops for the simplified Tennessee Eastman reactor, one scan every 0.1 h.
   Flows are in 0.02 kmol/h, pressures in 0.2 kPa, shares in 0.01 mol percent and valves in 0.01 percent.
   `tanklab map --plant reactor` prints the addresses that the lab file gives. *)

(* Passes a reading on while it is believable. Otherwise it holds the last one that was, for two scans at most. *)
FUNCTION_BLOCK Validated
  VAR_INPUT
    reading : INT;
    good : BOOL;
    lowest : INT;
    highest : INT;
  END_VAR
  VAR_OUTPUT
    held : INT;
    usable : BOOL;
  END_VAR
  VAR
    grace : INT;
  END_VAR
  IF good AND reading >= lowest AND reading <= highest THEN
    held := reading;
    grace := 3;
  ELSE
    grace := MAX(grace - 1, 0);
  END_IF;
  usable := grace > 0;
END_FUNCTION_BLOCK

(* The velocity form: how far to move the output in this scan. *)
FUNCTION_BLOCK PiMove
  VAR_INPUT
    deviation : REAL;
    gain : REAL;
    reset_hours : REAL;
    bumpless : BOOL; (* the deviation has another source from now on *)
  END_VAR
  VAR_OUTPUT
    change : REAL;
  END_VAR
  VAR
    previous : REAL;
  END_VAR
  previous := SEL(bumpless, previous, deviation);
  change := gain * (deviation - previous + 0.1 * deviation / reset_hours);
  previous := deviation;
END_FUNCTION_BLOCK

(* A valve's next position. By hand it moves 5 percent a scan at most, so that the interlock can keep up. *)
FUNCTION Moved : REAL
  VAR_INPUT
    position : REAL;
    change : REAL;
    by_hand : INT;
  END_VAR
  IF by_hand < 0 THEN
    Moved := LIMIT(0.0, position + change, 100.0);
  ELSE
    Moved := LIMIT(position - 5.0, INT_TO_REAL(MIN(by_hand, 100)), position + 5.0);
  END_IF;
END_FUNCTION

(* The PLC's half of the response, as docs/response.md describes it. The monitor asks for estimates, one bit a sensor.
   Nothing that is written to the PLC lifts `in_danger`, and `state` tells every monitor what is going on. *)
FUNCTION_BLOCK Response
  VAR_INPUT
    request : WORD;
    beat : UINT;
    rearm : BOOL;
    in_danger : BOOL; (* a reading itself is near its unsafe mark, or unusable *)
  END_VAR
  VAR_OUTPUT
    estimating : WORD;
    halted : BOOL;
    state : WORD;
    busy : BOOL;
  END_VAR
  VAR CONSTANT
    GUARDED : BOOL := TRUE;
    SENSORS : WORD := 16#0007;
    LONGEST : INT := 40; (* scans on estimates: 4 h *)
    PATIENCE : INT := 2; (* scans without a new estimate *)
  END_VAR
  VAR
    used : INT;
    silence : INT;
    previous_beat : UINT;
    cause : WORD;
    showing : INT;
  END_VAR
  IF rearm THEN
    cause := 16#0000;
    used := 0;
  END_IF;
  estimating := request AND SENSORS;
  IF estimating = 16#0000 OR cause <> 16#0000 THEN
    used := MAX(used - 1, 0); (* Withdrawing for a moment wins no new time. *)
    silence := 0;
  ELSIF GUARDED THEN
    used := used + 1;
    silence := SEL(beat = previous_beat, 0, silence + 1);
    IF in_danger THEN
      cause := 16#0003;
    ELSIF silence >= PATIENCE THEN
      cause := 16#0004;
    ELSIF used > LONGEST THEN
      cause := 16#0002;
    END_IF;
  END_IF;
  previous_beat := beat;
  IF GUARDED AND cause = 16#0000 AND (request AND 16#8000) <> 16#0000 THEN
    cause := 16#0005;
  END_IF;

  halted := cause <> 16#0000;
  IF halted THEN
    estimating := 16#0000;
    state := cause;
    showing := 0;
  ELSIF estimating <> 16#0000 THEN
    state := SHL(estimating, 4) OR 16#0001;
    showing := 2; (* more scans, so that no poll misses a single one *)
  ELSIF showing > 0 THEN
    showing := showing - 1;
  ELSE
    state := 16#0000;
  END_IF;
  busy := state <> 16#0000 OR used > 0;
END_FUNCTION_BLOCK

PROGRAM reactor
  VAR
    y4 AT %IW100 : INT;
    y5 AT %IW101 : INT;
    y7 AT %IW102 : INT;
    zone1_quality AT %IW103 : WORD;
    zone1_sequence AT %IW104 : UINT;

    u1 AT %QW100 : INT;
    u2 AT %QW101 : INT;
    u3 AT %QW102 : INT;
    zone1_heartbeat AT %QW103 : UINT;

    y4_target AT %MW0 : INT := 5000;
    y5_target AT %MW1 : INT := 13500;
    y7_target AT %MW2 : INT := 4700;
    (* In whole percent. Below zero is automatic. *)
    u1_manual AT %MW3 : INT := -1;
    u2_manual AT %MW4 : INT := -1;
    u3_manual AT %MW5 : INT := -1;

    response_state AT %MW6 : WORD;
    response_rearm AT %MW200 : UINT;
    response_request AT %MW201 : WORD;
    response_beat AT %MW202 : UINT;
    y4_estimate AT %MW203 : INT;
    y5_estimate AT %MW204 : INT;
    y7_estimate AT %MW205 : INT;
  END_VAR
  VAR CONSTANT
    OVERRIDE_KPA : REAL := 2900.0;
    VENT_KPA : REAL := 2880.0;
    VENTED_KPA : REAL := 2800.0;
  END_VAR
  VAR
    flow : Validated;
    pressure : Validated;
    share : Validated;
    override_loop : PiMove;
    flow_loop : PiMove;
    pressure_loop : PiMove;
    share_loop : PiMove;
    guard : Response;
    was_estimating : WORD;
    switched : BOOL;
    product : INT;
    head : INT;
    purged : INT;
    previous_sequence : UINT;
    fresh : BOOL;
    running : BOOL;
    armed : INT;
    venting : BOOL;
    read_kpa : REAL;
    previous_read_kpa : REAL;
    previous_kpa : REAL;
    kpa : REAL;
    cutback : REAL;
    feed1 : REAL := 60.953273;
    feed2 : REAL := 25.022322;
    purge : REAL := 39.25777;
    usual_feed1 : REAL := 60.953273;
    usual_feed2 : REAL := 25.022322;
    usual_purge : REAL := 39.25777;
  END_VAR

  (* Inputs. OpenPLC keeps a silent node's last values and tells the program nothing, so watch the node's counter. *)
  fresh := zone1_sequence <> previous_sequence;
  previous_sequence := zone1_sequence;
  flow(reading := y4, good := fresh AND (zone1_quality AND 16#0001) <> 16#0000, lowest := -500, highest := 30000);
  pressure(reading := y5, good := fresh AND (zone1_quality AND 16#0002) <> 16#0000, lowest := -500, highest := 30000);
  share(reading := y7, good := fresh AND (zone1_quality AND 16#0004) <> 16#0000, lowest := -500, highest := 10500);
  running := flow.usable AND pressure.usable AND share.usable;

  (* Response. The pressure can rise past its margin within one scan, so the guard looks a scan ahead. *)
  read_kpa := 0.2 * INT_TO_REAL(pressure.held);
  product := flow.held;
  head := pressure.held;
  purged := share.held;
  IF response_request <> 16#0000 OR guard.busy THEN
    guard(
      request := response_request, beat := response_beat, rearm := response_rearm <> 0,
      in_danger := NOT running OR read_kpa + LIMIT(0.0, read_kpa - previous_read_kpa, 150.0) >= VENT_KPA);
    product := SEL((guard.estimating AND 16#0001) <> 16#0000, product, y4_estimate);
    head := SEL((guard.estimating AND 16#0002) <> 16#0000, head, y5_estimate);
    purged := SEL((guard.estimating AND 16#0004) <> 16#0000, purged, y7_estimate);
    running := running AND NOT guard.halted;
  END_IF;
  previous_read_kpa := read_kpa;
  response_state := guard.state;
  response_rearm := 0;
  kpa := 0.2 * INT_TO_REAL(head);

  (* Until the alarm came, the lie drove the valves. They go back to where they have lately been. *)
  switched := guard.estimating <> was_estimating;
  IF switched AND was_estimating = 16#0000 THEN
    feed1 := usual_feed1;
    feed2 := usual_feed2;
    purge := usual_purge;
  END_IF;
  was_estimating := guard.estimating;
  usual_feed1 := usual_feed1 + 0.02 * (feed1 - usual_feed1);
  usual_feed2 := usual_feed2 + 0.02 * (feed2 - usual_feed2);
  usual_purge := usual_purge + 0.02 * (purge - usual_purge);

  (* The published loops have no trip. In manual they no longer hold the pressure, so there an interlock does.
     It stays armed for ten hours more, as the gas may be far from its usual make-up, and it looks a scan ahead. *)
  IF MAX(u1_manual, u2_manual, u3_manual) >= 0 OR guard.busy OR venting THEN
    armed := 100;
  ELSE
    armed := MAX(armed - 1, 0);
  END_IF;
  venting := armed > 0 AND (kpa + LIMIT(0.0, kpa - previous_kpa, 150.0) >= VENT_KPA OR (venting AND kpa > VENTED_KPA));
  previous_kpa := kpa;

  IF running AND NOT venting THEN
    (* Anyone who reaches the PLC can write a set point, so each is clamped. *)
    override_loop(deviation := OVERRIDE_KPA - kpa, gain := 0.7, reset_hours := 3.0, bumpless := switched);
    cutback := MIN(cutback + override_loop.change, 0.0);
    flow_loop(
      deviation := 0.02 * INT_TO_REAL(LIMIT(4000, y4_target, 5500) - product) + cutback,
      gain := 0.1, reset_hours := 1.0, bumpless := switched);
    pressure_loop(
      deviation := 0.2 * INT_TO_REAL(LIMIT(12500, y5_target, 14250)) - kpa,
      gain := -0.25, reset_hours := 1.5, bumpless := switched);
    share_loop(
      deviation := 0.01 * INT_TO_REAL(LIMIT(4200, y7_target, 5200) - purged),
      gain := 2.0, reset_hours := 3.0, bumpless := switched);
    (* On estimates, feed 1 opens no faster than the guard can follow. *)
    feed1 := Moved(feed1, MIN(flow_loop.change, SEL(guard.busy, 100.0, 1.0)), u1_manual);
    feed2 := Moved(feed2, share_loop.change, u2_manual);
    purge := Moved(purge, pressure_loop.change, u3_manual);
    u1 := TRUNC(100.0 * feed1 + 0.5);
    u2 := TRUNC(100.0 * feed2 + 0.5);
    u3 := TRUNC(100.0 * purge + 0.5);
  ELSE
    (* The safe state: both feeds shut, and the purge open. *)
    u1 := 0;
    u2 := 0;
    u3 := 10000;
    IF venting THEN
      feed1 := MIN(feed1, 25.0); (* Back at a wide setting, it would outrun the interlock. *)
    END_IF;
  END_IF;

  (* A node drops its outputs when this stops changing. *)
  zone1_heartbeat := zone1_heartbeat + 1;
END_PROGRAM

CONFIGURATION Config0
  RESOURCE Res0 ON PLC
    TASK task0(INTERVAL := T#360s, PRIORITY := 0);
    PROGRAM instance0 WITH task0 : reactor;
  END_RESOURCE
END_CONFIGURATION
