<?xml version="1.0" encoding="UTF-8"?>
<!-- For ROS confined to one host. It adds its own UDP then, and ours would open the network again. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>images_shm</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="uw_perception" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>images_shm</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
