(* PI control of the oven. Temperatures are in 0.1 degrees C, and the heater is in 0.01 percent. *)
PROGRAM oven
  VAR
    T AT %IW100 : INT;
    zone1_quality AT %IW102 : WORD;
    H AT %QW100 : INT;
    zone1_heartbeat AT %QW101 : UINT;
    T_target AT %MW0 : INT := 1500;
  END_VAR
  VAR
    deviation : REAL;
    reset_share : REAL := 3900.0;
  END_VAR

  IF (zone1_quality AND 16#0001) <> 16#0000 THEN
    deviation := INT_TO_REAL(LIMIT(1000, T_target, 2000)) - INT_TO_REAL(T);
    reset_share := LIMIT(0.0, reset_share + 0.1 * deviation, 10000.0);
    H := REAL_TO_INT(LIMIT(0.0, 20.0 * deviation + reset_share, 10000.0));
  ELSE
    H := 0;
  END_IF;

  zone1_heartbeat := zone1_heartbeat + 1;
END_PROGRAM

CONFIGURATION Config0
  RESOURCE Res0 ON PLC
    TASK task0(INTERVAL := T#1s, PRIORITY := 0);
    PROGRAM instance0 WITH task0 : oven;
  END_RESOURCE
END_CONFIGURATION
