(* A trusting controller for the two tanks. Levels are in 0.1 mm, temperatures in 0.01 degrees C,
   the heater's duty in 0.1 percent, and demand in scans of 100 ms. *)
PROGRAM tanks
  VAR
    L1 AT %IW100 : INT;
    zone1_sequence AT %IW104 : UINT;
    L2 AT %IW105 : INT;
    T2 AT %IW106 : INT;
    zone2_sequence AT %IW110 : UINT;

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
    (* The lab has these for manual control, which this program does without. *)
    V1_manual AT %MW4 : INT := -1;
    V2_manual AT %MW5 : INT := -1;
    P_manual AT %MW6 : INT := -1;
    H_manual AT %MW7 : INT := -1;
  END_VAR
  VAR
    running : BOOL;
    filling : BOOL;
    open_at : INT;
    close_at : INT;
    target : INT;
    cycle_scan : INT;
  END_VAR

  (* Whether to run at all *)
  running := TRUE;

  (* Set points *)
  close_at := L1_high;
  open_at := L1_low;
  target := T2_target;

  (* Level *)
  filling := L1 <= open_at OR (filling AND L1 < close_at);
  V1 := running AND filling;
  P := running;

  (* Demand: V2 is open for a part of each minute. *)
  V2 := running AND cycle_scan < demand;
  cycle_scan := (cycle_scan + 1) MOD 600;

  (* Temperature *)
  IF running AND T2 < target THEN
    H := 1000;
  ELSE
    H := 0;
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
