(* Control of the two-tank rig. This file runs unchanged in mock mode and on OpenPLC v3.
   Levels are in 0.1 mm, temperatures in 0.01 degrees C, the heater's duty in 0.1 percent.
   `tanklab map` prints the addresses that the lab file gives. *)

(* Passes a reading on while it is believable. Otherwise it holds the last one that was, for 2 s at most. *)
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
    believable : BOOL;
    doubt : TON;
  END_VAR
  believable := good AND reading >= lowest AND reading <= highest;
  doubt(IN := NOT believable, PT := T#2s);
  IF believable THEN
    held := reading;
    usable := TRUE;
  ELSIF doubt.Q THEN
    usable := FALSE;
  END_IF;
END_FUNCTION_BLOCK

(* OpenPLC keeps a silent node's last values and tells the program nothing, so watch the node's counter. *)
FUNCTION_BLOCK Freshness
  VAR_INPUT
    sequence : UINT;
  END_VAR
  VAR_OUTPUT
    fresh : BOOL;
  END_VAR
  VAR
    previous : UINT;
    silence : TON;
  END_VAR
  silence(IN := sequence = previous, PT := T#1s);
  previous := sequence;
  fresh := NOT silence.Q;
END_FUNCTION_BLOCK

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
    LONGEST : INT := 3000; (* scans on estimates: 5 min *)
    PATIENCE : INT := 50; (* scans without a new estimate *)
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

PROGRAM tanks
  VAR
    L1 AT %IW100 : INT;
    zone1_quality AT %IW103 : WORD;
    zone1_sequence AT %IW104 : UINT;
    L2 AT %IW105 : INT;
    T2 AT %IW106 : INT;
    zone2_quality AT %IW109 : WORD;
    zone2_sequence AT %IW110 : UINT;
    (* Unused here, but OpenPLC's monitoring page shows only what is declared. *)
    T1 AT %IW101 : INT;
    F2 AT %IW102 : INT;
    F1 AT %IW107 : INT;
    F3 AT %IW108 : INT;

    V2 AT %QX100.0 : BOOL;
    V1 AT %QX100.1 : BOOL;
    P AT %QX100.2 : BOOL;
    H AT %QW100 : INT;
    zone1_heartbeat AT %QW101 : UINT;
    zone2_heartbeat AT %QW102 : UINT;

    L1_low AT %MW0 : INT := 1300;
    L1_high AT %MW1 : INT := 1700;
    T2_target AT %MW2 : INT := 3500;
    demand AT %MW3 : INT := 400;
    (* Below zero is automatic. A switch is on at 1, and the heater is in whole percent. *)
    V1_manual AT %MW4 : INT := -1;
    V2_manual AT %MW5 : INT := -1;
    P_manual AT %MW6 : INT := -1;
    H_manual AT %MW7 : INT := -1;

    response_state AT %MW8 : WORD;
    response_rearm AT %MW200 : UINT;
    response_request AT %MW201 : WORD;
    response_beat AT %MW202 : UINT;
    L1_estimate AT %MW203 : INT;
    L2_estimate AT %MW204 : INT;
    T2_estimate AT %MW205 : INT;
  END_VAR
  VAR CONSTANT
    DEMAND_CYCLE : INT := 600; (* scans *)
    L1_FULL : INT := 2200;
    L1_EMPTY : INT := 400;
    L1_EASED : INT := 100; (* back from either, before its interlock lets go *)
    L2_STOP : INT := 700;
    L2_RESUME : INT := 800;
    T2_STOP : INT := 4200;
    T2_RESUME : INT := 4100;
    GAIN : REAL := 3.0; (* 30 percent per kelvin *)
    RESET_GAIN : REAL := 0.001; (* GAIN * 0.1 s / 300 s *)
  END_VAR
  VAR
    level1 : Validated;
    level2 : Validated;
    temperature2 : Validated;
    zone1 : Freshness;
    zone2 : Freshness;
    guard : Response;
    height1 : INT;
    height2 : INT;
    warmth2 : INT;
    running : BOOL;
    tank1_full : BOOL;
    tank1_empty : BOOL;
    low_water : BOOL;
    too_hot : BOOL;
    filling : BOOL;
    open_at : INT;
    close_at : INT;
    cycle_scan : INT;
    deviation : REAL;
    reset_share : REAL;
    duty : REAL;
  END_VAR

  (* Inputs. Without all of them the rig goes to its safe state: everything off. *)
  level1(reading := L1, good := (zone1_quality AND 16#0001) <> 16#0000, lowest := -100, highest := 3000);
  level2(reading := L2, good := (zone2_quality AND 16#0001) <> 16#0000, lowest := -100, highest := 3000);
  temperature2(reading := T2, good := (zone2_quality AND 16#0002) <> 16#0000, lowest := 100, highest := 9000);
  zone1(sequence := zone1_sequence);
  zone2(sequence := zone2_sequence);
  running := zone1.fresh AND zone2.fresh AND level1.usable AND level2.usable AND temperature2.usable;

  (* Response. An honest reading must cross one of these bands to become unsafe; a lie at a range's end skips them. *)
  height1 := level1.held;
  height2 := level2.held;
  warmth2 := temperature2.held;
  IF response_request <> 16#0000 OR guard.busy THEN
    guard(
      request := response_request, beat := response_beat, rearm := response_rearm <> 0,
      in_danger := NOT running OR (height1 >= 150 AND height1 <= 440) OR (height1 >= 2280 AND height1 <= 2600)
        OR (height2 >= 500 AND height2 <= 660) OR (warmth2 >= 4250 AND warmth2 <= 4700));
    height1 := SEL((guard.estimating AND 16#0001) <> 16#0000, height1, L1_estimate);
    height2 := SEL((guard.estimating AND 16#0002) <> 16#0000, height2, L2_estimate);
    warmth2 := SEL((guard.estimating AND 16#0004) <> 16#0000, warmth2, T2_estimate);
    running := running AND NOT guard.halted;
  END_IF;
  response_state := guard.state;
  response_rearm := 0;

  (* Interlocks *)
  IF running THEN
    low_water := height2 <= L2_STOP OR (low_water AND height2 < L2_RESUME);
    too_hot := warmth2 >= T2_STOP OR (too_hot AND warmth2 > T2_RESUME);
    tank1_full := height1 >= L1_FULL OR (tank1_full AND height1 > L1_FULL - L1_EASED);
    tank1_empty := height1 <= L1_EMPTY OR (tank1_empty AND height1 < L1_EMPTY + L1_EASED);
  END_IF;
  P := running AND NOT low_water AND P_manual <> 0;

  (* Level. Anyone who reaches the PLC can write a set point, so each is clamped. *)
  close_at := LIMIT(600, L1_high, L1_FULL);
  open_at := LIMIT(500, L1_low, close_at - 100);
  IF running THEN
    filling := height1 <= open_at OR (filling AND height1 < close_at);
  END_IF;
  IF V1_manual < 0 THEN
    V1 := running AND filling;
  ELSE
    V1 := running AND V1_manual > 0 AND NOT tank1_full;
  END_IF;

  (* Demand *)
  IF V2_manual < 0 THEN
    V2 := running AND cycle_scan < LIMIT(0, demand, DEMAND_CYCLE);
  ELSE
    V2 := running AND V2_manual > 0;
  END_IF;
  IF tank1_empty AND (V1_manual >= 0 OR V2_manual >= 0 OR P_manual = 0) THEN
    V2 := FALSE; (* In manual, the level control no longer keeps tank 1 from running dry. *)
  END_IF;
  cycle_scan := cycle_scan + 1;
  IF cycle_scan >= DEMAND_CYCLE THEN
    cycle_scan := 0;
  END_IF;

  (* Temperature: PI. The reset share moves only while the heater can follow it. *)
  IF NOT P OR too_hot THEN
    H := 0;
  ELSIF H_manual >= 0 THEN
    H := 10 * MIN(H_manual, 100);
  ELSE
    deviation := INT_TO_REAL(LIMIT(2000, T2_target, 4000) - warmth2);
    duty := GAIN * deviation + reset_share;
    IF duty >= 1000.0 THEN
      H := 1000;
    ELSIF duty <= 0.0 THEN
      H := 0;
    ELSE
      H := TRUNC(duty + 0.5);
      reset_share := reset_share + RESET_GAIN * deviation;
    END_IF;
  END_IF;

  (* A node drops its outputs when this stops changing. *)
  zone1_heartbeat := zone1_heartbeat + 1;
  zone2_heartbeat := zone1_heartbeat;
END_PROGRAM

CONFIGURATION Config0
  RESOURCE Res0 ON PLC
    TASK task0(INTERVAL := T#100ms, PRIORITY := 0);
    PROGRAM instance0 WITH task0 : tanks;
  END_RESOURCE
END_CONFIGURATION
