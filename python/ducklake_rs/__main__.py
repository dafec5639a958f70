from ducklake_rs._command import main

main()
